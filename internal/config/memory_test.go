package config

import (
	"testing"

	"github.com/integrationserver/integrationserver/internal/document"
)

func TestTheBudgetSuitsTheContainer(t *testing.T) {
	for _, c := range []struct{ set, available, budget, soft int }{ // in MiB
		{0, 65536, 1024, 1856},
		{0, 3072, 1024, 1856},
		{0, 512, 170, 361},
		{0, 32, 16, 28},
		{4096, 65536, 4096, 7232},
		{400, 512, 400, 460},
	} {
		cfg := Config{MaxMessageMemory: document.Size(c.set << 20)}
		budget := cfg.messageMemory(c.available << 20)
		soft, _ := cfg.softMemoryLimit(c.available << 20)
		if budget != c.budget<<20 || soft>>20 != c.soft {
			t.Errorf("%+v: the budget is %d MiB, and the soft limit %d", c, budget>>20, soft>>20)
		}
	}
}
