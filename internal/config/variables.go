package config

import (
	"crypto/sha1"
	"encoding/hex"
	"os"
	"slices"
	"strings"

	"github.com/integrationserver/integrationserver/internal/document"
)

// expand fills in references. ACE's two sections of variables have ACE's rules: there, what is not set is empty.
func (c *Config) expand(root *document.Node, lookupEnv func(string) (string, bool)) document.Problems {
	environment := root.Get("EnvironmentVariables")
	c.expander.LookupEnv, c.expander.OnSecret = lookupEnv, c.secrets.Add
	problems := c.expander.ExpandLoosely(environment)
	c.expander.LookupEnv = func(name string) (string, bool) {
		if value := environment.Get(name); value != nil {
			return value.Text, true
		}
		return lookupEnv(name)
	}
	c.expander.IsSecret = holdsSecrets
	problems = append(problems, c.expander.Expand(root.Without("EnvironmentVariables", "UserVariables"))...)
	if resolve := root.Get("resolveUserVariableEnvVars"); isSet(resolve) && !isFalse(resolve) {
		c.expander.IsSecret = func([]string) bool { return true }
		problems = append(problems, c.expander.ExpandLoosely(root.Get("UserVariables"))...)
	}
	return problems
}

func (c *Config) checkEnvironment(problems *document.Problems) {
	for _, entry := range c.EnvironmentVariables {
		if entry.Key == "" || strings.Contains(entry.Key, "=") || strings.Contains(entry.Key+entry.Value, "\x00") {
			problems.Add(entry.Pos, "an environment variable is written NAME: value, with no = in the name, and no NUL in either")
		}
	}
}

// UserVariable gives what is configured, or else one that ACE defines itself. c may be nil.
func (c *Config) UserVariable(name string) (string, bool) {
	if c != nil {
		if value, given := c.UserVariables.Lookup(name); given {
			return value, true
		}
	}
	if name != "sha1sum-hostname" {
		return "", false
	}
	host, err := os.Hostname()
	sum := sha1.Sum([]byte(host))
	return hex.EncodeToString(sum[:]), err == nil
}

// SetUserVariable wins over the files. The value is taken as it is.
func (c *Config) SetUserVariable(name, value string) {
	c.UserVariables = slices.DeleteFunc(c.UserVariables, func(e document.Entry[string]) bool { return e.Key == name })
	c.UserVariables = append(c.UserVariables, document.Entry[string]{Key: name, Pos: document.Position{File: "--user-" + name}, Value: value})
}
