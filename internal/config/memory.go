package config

import (
	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/integrationserver/integrationserver/internal/memory"
)

const (
	// leastMessageMemory is the least that maxMessageMemory can be.
	leastMessageMemory = 16 << 20
	// restOfServer is about what a server needs beside its messages.
	restOfServer = 64 << 20
)

// MessageMemory is the budget for messages in progress, in bytes.
func (c *Config) MessageMemory() int { return c.messageMemory(availableMemory()) }

// messageMemory is a third of a small container unless it is set, since the process may take about twice the budget.
func (c *Config) messageMemory(available int) int {
	if c.MaxMessageMemory > 0 {
		return int(c.MaxMessageMemory)
	}
	const wholeMiB = ^(1<<20 - 1)
	return max(leastMessageMemory, min(memory.DefaultLimit, available/3&wholeMiB))
}

// SoftMemoryLimit is the size that Go's collector should keep the process to, and the most that the container allows.
// Left alone, the collector lets the heap grow to twice what is in use.
func (c *Config) SoftMemoryLimit() (limit, most int) { return c.softMemoryLimit(availableMemory()) }

func (c *Config) softMemoryLimit(available int) (limit, most int) {
	most = available / 10 * 9
	return min(c.messageMemory(available)/4*7+restOfServer, most), most
}

// availableMemory is the least of the container's limit and the machine's memory.
func availableMemory() int {
	available := uint64(1 << 50)
	for _, provider := range []memlimit.Provider{memlimit.FromCgroup, memlimit.FromSystem} {
		limit, err := provider()
		if err == nil && limit > 0 { // an error means that there is no such limit
			available = min(available, limit)
		}
	}
	return int(available) //nolint:gosec // it has 50 bits at most
}
