package flow

import "slices"

// Need is something that a message must bring, or else a node fails on it.
type Need struct {
	// What names it, and Remedy tells the flow's author what to do about a path that lacks it.
	What, Remedy string
	// OfInput is set if only an input can supply it.
	OfInput bool
}

// supply is what a node has declared about needs.
type supply struct {
	needs, supplies []Need
	// Of a node that has not declared what it supplies, nothing is ruled out.
	declared, chooses bool
}

// Needs declares that the node fails on every message that lacks something.
func (s *Setup) Needs(need Need) { s.step.supply.needs = append(s.step.supply.needs, need) }

// Supplies declares all that the node can add to a message, or that an input's messages can have, which may be nothing.
// A node that does not declare this is taken to supply anything, and to choose among messages.
func (s *Setup) Supplies(needs ...Need) {
	s.step.supply.declared = true
	s.step.supply.supplies = append(s.step.supply.supplies, needs...)
}

// Chooses declares that the node's job is to send on some messages and not others.
func (s *Setup) Chooses() { s.step.supply.chooses = true }

func (s *Step) maySupply(need Need) bool {
	return slices.Contains(s.supply.supplies, need) || !s.supply.declared && !need.OfInput
}

func (s *Step) mayChoose() bool {
	ways := 0
	for _, t := range s.terminals {
		if len(t.targets) > 0 && t.name != Failure {
			ways++
		}
	}
	return s.supply.chooses || !s.supply.declared || ways > 1
}

// checkNeeds refuses each path on which every message must fail.
func (b *builder) checkNeeds() {
	var checked []Need
	for _, step := range b.graph.steps {
		for _, need := range step.supply.needs {
			if !slices.Contains(checked, need) {
				checked = append(checked, need)
				b.checkNeed(need)
			}
		}
	}
}

func (b *builder) checkNeed(need Need) {
	var suppliers []*Step
	for _, step := range b.graph.steps {
		if step.maySupply(need) {
			suppliers = append(suppliers, step)
		}
	}
	// The nodes of a freeform flow share their trees, so one can supply another that it does not lead to.
	if b.def.Freeform && slices.ContainsFunc(suppliers, func(s *Step) bool { return !s.input }) {
		return
	}
	// What crosses a cut was checked as part of the whole flow.
	for _, input := range b.graph.Inputs {
		if input.Cut != nil {
			suppliers = append(suppliers, input.Step)
		}
	}
	supplied := reach(suppliers...)

	seen := map[*Step]bool{}
	for _, supplier := range suppliers {
		seen[supplier] = true
	}
	var follow func(from, step *Step)
	follow = func(from, step *Step) {
		if seen[step] {
			return
		}
		seen[step] = true
		// With its failure terminal wired, the author has said what is to become of such messages.
		if slices.Contains(step.supply.needs, need) && !step.Wired(Failure) {
			b.problems.Add(step.def.Pos,
				"node %s: every message that comes here from %s would fail, since it has no %s; %s",
				step.Name, from.Name, need.What, need.Remedy)
			return
		}
		// A choice may tell these messages from those that have it, in this flow or in others that use the subflow.
		mixed := supplied[step] || step.within != nil
		for terminal, next := range step.Wires() {
			if !mixed || !step.mayChoose() && terminal != Failure {
				follow(from, next)
			}
		}
	}
	for _, input := range b.graph.Inputs {
		follow(input.Step, input.Step)
	}
}
