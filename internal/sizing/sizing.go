// Package sizing works out the instances, CPUs and connections that a load needs.
//
// An instance is busy with a message for its CPU time and its wait time, and a
// CPU for the CPU time alone. The model takes both times to be the same at any
// load, and an instance to hold one connection.
package sizing

import (
	"errors"
	"fmt"
	"math"
	"time"
)

// What a server accepts.
const (
	maxInstances = 1024
	maxRate      = 1e9
	minRate      = 0.0001
)

// Bounds on a Load that keep every figure in range.
const (
	maxTime    = 24 * time.Hour
	maxBatch   = 1_000_000_000_000
	maxServers = 10_000
)

// Load is the work to be done, and the means allowed for it.
type Load struct {
	// CPU and Wait are the time that one message computes and waits.
	CPU, Wait time.Duration
	// Rate is how many messages arrive each second, over all servers.
	Rate float64
	// Batch messages arrive at once on top of that. Without a Deadline, they get all the Connections.
	Batch    int64
	Deadline time.Duration
	// Connections is the budget of all servers together; zero for no limit.
	Connections int
	// Servers share the work. Of two or more, any one may be lost.
	Servers int
}

// Plan is what a Load needs. If it has a Shortfall, that is more than the load may have.
type Plan struct {
	// Instances, CPUs and PoolSize are for each server, and Connections is for all.
	Instances   int `json:"instances"`
	CPUs        int `json:"cpus"`
	PoolSize    int `json:"poolSize"`
	Connections int `json:"connections"`
	// Capacity is the most messages a second with one server lost, if one may be. The times to drain assume that too.
	Capacity     float64 `json:"capacityMsgsPerSec"`
	DrainSeconds float64 `json:"drainSeconds,omitempty"`
	// RateLimit is the least rate for each server that meets the deadline, and LimitedDrainSeconds what the batch then takes.
	RateLimit           float64 `json:"maximumRateMsgsPerSec,omitempty"`
	LimitedDrainSeconds float64 `json:"limitedDrainSeconds,omitempty"`

	Steps     []Step     `json:"steps"`
	Warnings  []string   `json:"warnings,omitempty"`
	Shortfall *Shortfall `json:"shortfall,omitempty"`
}

// Step is one line of the arithmetic.
type Step struct {
	Name    string `json:"name"`
	Working string `json:"working"`
}

// Check says what is wrong with a load, apart from its times.
func (l Load) Check() error {
	switch {
	case l.Rate != 0 && !(l.Rate >= minRate && l.Rate <= maxRate): // so written that NaN fails
		return fmt.Errorf("the rate must be 0, or from %g to %.0f messages a second", minRate, maxRate)
	case l.Batch < 0 || l.Batch > maxBatch:
		return fmt.Errorf("the batch must be from 0 to %d messages", int64(maxBatch))
	case l.Deadline < 0 || l.Connections < 0:
		return errors.New("the deadline and the budget of connections cannot be negative")
	case l.Servers < 1 || l.Servers > maxServers:
		return fmt.Errorf("there must be from 1 to %d servers", maxServers)
	case l.Batch == 0 && l.Deadline > 0:
		return errors.New("a deadline needs a batch")
	case l.Batch > 0 && l.Deadline == 0 && l.Connections == 0:
		return errors.New("a batch needs a deadline, or a budget of connections to drain it with")
	case l.Deadline > 0 && l.requiredRate() > maxRate:
		return fmt.Errorf("the batch and its deadline come to more than %.0f messages a second", maxRate)
	}
	return nil
}

// Size makes the smallest plan that carries the load. Its error is for a load that makes no sense.
func Size(l Load) (Plan, error) {
	switch err := l.Check(); {
	case err != nil:
		return Plan{}, err
	case l.CPU < 0 || l.Wait < 0 || l.CPU > maxTime || l.Wait > maxTime:
		return Plan{}, fmt.Errorf("the CPU time and the wait time must each be from 0 to %s", Span(maxTime.Seconds()))
	case l.CPU+l.Wait == 0:
		return Plan{}, errors.New("a message must take some CPU time or wait time")
	case l.Rate == 0 && l.Batch == 0:
		return Plan{}, errors.New("there is no work: give a rate, a batch, or both")
	}
	var p Plan
	p.step("Time per message", "%s of CPU + %s of waiting = %s", Span(l.CPU.Seconds()), Span(l.Wait.Seconds()), Span(l.service()))
	var rate float64
	if l.Batch > 0 && l.Deadline == 0 {
		rate = p.spendBudget(l)
	} else {
		rate = p.meetRate(l)
	}
	p.equip(l, rate)
	if p.Shortfall = p.shortfall(l); p.Shortfall == nil {
		p.drain(l)
		p.limitRate(l)
	}
	return p, nil
}

// service is how many seconds a message keeps an instance busy.
func (l Load) service() float64 { return (l.CPU + l.Wait).Seconds() }

// survivors is how many servers must be able to do all the work.
func (l Load) survivors() float64 { return float64(max(1, l.Servers-1)) }

// batchRate is the rate, above the steady one, that drains the batch at its deadline.
func (l Load) batchRate() float64 {
	if l.Deadline == 0 {
		return 0
	}
	return float64(l.Batch) / l.Deadline.Seconds()
}

func (l Load) requiredRate() float64 { return l.Rate + l.batchRate() }

// allowedInstances is the most that one server may run.
func (l Load) allowedInstances() int {
	if l.Connections == 0 {
		return maxInstances
	}
	return min(maxInstances, l.Connections/l.Servers)
}

// drainTime is how many seconds the batch takes when all servers together work at a rate that is enough.
func (l Load) drainTime(rate float64) float64 {
	return max(l.service(), float64(l.Batch)/max(rate-l.Rate, l.batchRate()))
}

func (p *Plan) step(name, format string, args ...any) {
	p.Steps = append(p.Steps, Step{name, fmt.Sprintf(format, args...)})
}

// meetRate finds the instances for the required rate, and returns one server's share of that rate.
func (p *Plan) meetRate(l Load) float64 {
	if l.Batch > 0 {
		p.step("Rate needed", "%s/s steady + %d in %s = %s/s", Figure(l.Rate), l.Batch, Span(l.Deadline.Seconds()), Figure(l.requiredRate()))
	}
	rate := l.requiredRate() / l.survivors()
	if l.Servers > 1 {
		p.step("Rate per server", "%s/s / (%d servers - 1 lost) = %s/s; with none lost, each runs at %.0f%% of that",
			Figure(l.requiredRate()), l.Servers, Figure(rate), 100*l.survivors()/float64(l.Servers))
	}
	p.Instances = roundUp(rate * l.service())
	p.step("Instances", "%s/s x %s = %s", Figure(rate), Span(l.service()), rounded(rate*l.service()))
	return rate
}

// spendBudget takes all the instances allowed, and returns the rate that one server then reaches.
// It takes more than is allowed if the steady rate would leave nothing for the batch.
func (p *Plan) spendBudget(l Load) float64 {
	steady := l.Rate / l.survivors() * l.service()
	if p.Instances = max(l.allowedInstances(), roundDown(steady)+1); p.Instances > l.allowedInstances() {
		p.step("Instances", "%s/s x %s = %s for the steady rate, so %d to leave some for the batch",
			Figure(l.Rate/l.survivors()), Span(l.service()), Figure(steady), p.Instances)
	} else {
		p.step("Instances", "%s / %s allow %d", count(l.Connections, "connection"), count(l.Servers, "server"), p.Instances)
	}
	return float64(p.Instances) / l.service()
}

// equip gives the instances of a server that works at a rate their CPUs and connections.
func (p *Plan) equip(l Load, rate float64) {
	cpu := l.CPU.Seconds()
	p.CPUs, p.PoolSize, p.Connections = roundUp(rate*cpu), p.Instances, p.Instances*l.Servers
	p.step("CPUs", "%s/s x %s = %s", Figure(rate), Span(cpu), rounded(rate*cpu))
	budget := ""
	if l.Connections > 0 {
		budget = fmt.Sprintf(", of a budget of %d", l.Connections)
	}
	p.step("Connections", "a pool of %d x %s = %d%s", p.PoolSize, count(l.Servers, "server"), p.Connections, budget)

	each := float64(p.Instances) / l.service()
	working := fmt.Sprintf("%s / %s", count(p.Instances, "instance"), Span(l.service()))
	if cpu*each > float64(p.CPUs)*(1+tolerance) {
		each, working = float64(p.CPUs)/cpu, fmt.Sprintf("%s / %s", count(p.CPUs, "CPU"), Span(cpu))
	}
	if l.Servers > 1 {
		working += " x " + count(l.Servers-1, "server") + " left"
	}
	p.Capacity = each * l.survivors()
	p.step("Capacity", "%s = %s/s", working, Figure(p.Capacity))
}

// thinMargin is the share of the steady rate under which what is left over deserves a warning.
const thinMargin = 0.1

func (p *Plan) drain(l Load) {
	if p.Capacity < l.Rate*(1+thinMargin) {
		p.Warnings = append(p.Warnings, fmt.Sprintf("the steady rate takes %.0f%% of the capacity, so any backlog will be slow to clear, or never will; "+
			"size for a higher rate, or for the batch that an outage would leave", 100*l.Rate/p.Capacity))
	}
	if l.Batch > 0 {
		p.DrainSeconds = l.drainTime(p.Capacity)
		p.step("Time to drain", "%d / (%s/s - %s/s steady) = %s", l.Batch, Figure(p.Capacity), Figure(l.Rate), Span(p.DrainSeconds))
	}
}

func (p *Plan) limitRate(l Load) {
	if l.Deadline == 0 {
		return
	}
	// The batch's part keeps three digits, however small it is beside the steady rate.
	decimals := min(4, max(0, 2-int(math.Floor(math.Log10(l.batchRate()/l.survivors())))))
	scale := math.Pow10(decimals)
	p.RateLimit = float64(roundUp(l.requiredRate()/l.survivors()*scale)) / scale
	p.LimitedDrainSeconds = l.drainTime(min(p.Capacity, p.RateLimit*l.survivors()))
	p.step("Rate limit", "%s/s on each server, which spreads the batch over %s", exact(p.RateLimit), Span(p.LimitedDrainSeconds))
	if l.batchRate() < l.Rate*thinMargin {
		p.Warnings = append(p.Warnings, fmt.Sprintf("the rate limit leaves only %s/s above the steady rate, and the backlog grows whenever arrivals pass it; "+
			"give the highest steady rate that you expect", Figure(l.batchRate())))
	}
}
