package expression

import (
	"errors"
	"time"

	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/vm"

	"github.com/integrationserver/integrationserver/internal/memory"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// A Scope is what expressions can see. Its zero value is ready for use by one
// goroutine at a time, and reusing it saves allocations.
type Scope struct {
	Message *message.Message
	Vars    *message.Object
	// Memory, if set, is charged for the body when that is parsed, and for the values that are built.
	Memory *memory.Account

	machine vm.VM
	zones   map[string]*time.Location

	// What the current evaluation has spent. charged is the part of bytes that Memory has been charged for.
	bytes, charged int
	steps          int
}

// The limits of one evaluation. errors.go names them.
const (
	maxBytes = 256 << 20
	maxSteps = 100_000_000
	maxDepth = 1000
)

// Approximate sizes in bytes, for the budget.
const (
	itemSize  = 16
	fieldSize = 32
	loopSize  = 160 // the VM keeps the state of every loop until the run ends
)

// spend charges for count things of a size, before they are allocated where
// their number could be out of all proportion to the input.
func (s *Scope) spend(count, size int) error {
	if size > 0 && count > (maxBytes-s.bytes)/size {
		return errTooMuchMemory
	}
	s.bytes += count * size
	if s.bytes-s.charged < chargeStep {
		return nil
	}
	return s.charge()
}

// chargeStep is how much an evaluation builds between two charges. Its result is measured only if it has built that
// much.
const chargeStep = 16 << 10

func (s *Scope) charge() error {
	err := s.Memory.Charge(s.bytes - s.charged)
	if err == nil {
		s.charged = s.bytes
	}
	return err
}

// keep leaves Memory charged for an evaluation's result, and not for what it has thrown away.
func (s *Scope) keep(result any) error {
	if s.Memory == nil {
		return nil
	}
	if s.charged == 0 {
		return s.charge()
	}
	s.Memory.Rewind(s.Memory.Mark() - s.charged + memory.OfValue(result, s.charged))
	return nil
}

// spendOn charges for a value that has just been built from existing parts.
func (s *Scope) spendOn(value any) error {
	switch v := value.(type) {
	case string:
		return s.spend(len(v), 1)
	case []byte:
		return s.spend(len(v), 1)
	case []any:
		return s.spend(len(v), itemSize)
	case *message.Object:
		return s.spend(v.Len(), fieldSize)
	}
	return nil
}

func (s *Scope) step(items int) error {
	if s.steps += items; s.steps > maxSteps {
		return errTooManySteps
	}
	return nil
}

// A program is an expression that needs the VM.
type program struct{ code *vm.Program }

func (p program) eval(s *Scope) (any, error) {
	s.bytes, s.charged, s.steps = 0, 0, 0
	s.machine.MemoryBudget = maxBytes / itemSize
	value, err := s.machine.Run(p.code, s)

	// A VM never shrinks, so one that has grown large is not kept.
	const stepsWorthKeeping = 1000
	if s.steps > stepsWorthKeeping {
		s.machine = vm.VM{}
	}
	if err != nil {
		return nil, runError(err)
	}
	return value, s.keep(value)
}

// runError takes the cause out of an error of the VM, which also turns panics
// into errors.
func runError(err error) error {
	located, ok := errors.AsType[*file.Error](err)
	switch {
	case !ok:
		return err
	case located.Prev != nil:
		return located.Prev
	case located.Message == "memory budget exceeded":
		return errTooMuchMemory
	}
	return errors.New(located.Message)
}
