package config

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/secret"
)

// holdsSecrets reports whether a ${NAME} under these keys is taken for a secret. Anything that a flow is given may
// be one. Hosts, ports, sizes and the like are not, and the log needs them.
func holdsSecrets(keys []string) bool {
	return slices.ContainsFunc(keys, func(key string) bool {
		return slices.Contains([]string{"Overrides", "password", "token", "headers"}, key)
	})
}

// Secrets masks what has come from files, and the secrets that have come from the environment. c may be nil.
func (c *Config) Secrets() *secret.Mask {
	if c == nil {
		return nil
	}
	return &c.secrets
}

// Conceal takes the secrets out of problems. Where a problem is with the very value that holds one,
// even a part that it quotes is known for what it is.
func (c *Config) Conceal(problems document.Problems) document.Problems {
	problems = c.expander.Conceal(problems)
	for i := range problems {
		problems[i].Message = c.secrets.Text(problems[i].Message)
	}
	return problems
}

// MakePrivate takes from other accounts their rights to the configuration files, which may hold passwords, and lists
// those that it has changed. A group's rights stay, and so do those to a link's target or another account's file.
func (c *Config) MakePrivate() (changed []string) {
	const others = 0o007
	for _, name := range []string{FileName, OverridesFile} {
		path := filepath.Join(c.Dir, name)
		info, err := os.Lstat(path)
		if err != nil || !info.Mode().IsRegular() || info.Mode()&others == 0 || runtime.GOOS == "windows" {
			continue
		}
		if os.Chmod(path, info.Mode()&^others) == nil {
			changed = append(changed, path)
		}
	}
	return changed
}
