// Package config reads server.conf.yaml.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/integrationserver/integrationserver/internal/bar"
	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/secret"
	"github.com/integrationserver/integrationserver/internal/workload"
	"github.com/integrationserver/integrationserver/internal/yamlfile"
)

// FileName is the configuration file of a working folder.
const FileName = "server.conf.yaml"

// DefaultBroker is the broker of nodes that name none. It always exists.
const DefaultBroker = "default"

// Config is a server's configuration.
type Config struct {
	// Dir is the working folder, where relative paths start.
	Dir string
	// Name is the server's, which is that of the working folder unless it is changed.
	Name string

	RestAdminListener    AdminListener                    `key:"RestAdminListener" help:"Where the admin API listens, and whom it lets in"`
	ResourceManagers     ResourceManagers                 `key:"ResourceManagers" help:"The listener for flows, and tracing"`
	Log                  Log                              `key:"Log" help:"The server's log, on standard error"`
	Metrics              Metrics                          `key:"Metrics" help:"What is measured, for Prometheus and the console"`
	Brokers              document.Entries[Broker]         `key:"Brokers" help:"Message brokers, by name. One called default always exists"`
	Cluster              *Cluster                         `key:"Cluster" help:"Makes this server one with the others on its default broker"`
	DataSources          document.Entries[DataSource]     `key:"DataSources" help:"Databases, by name, each with one pool for all flows"`
	Workload             document.Entries[*document.Node] `key:"Workload" help:"Workload settings for APP/FLOW, or for every flow under \"*\""`
	WorkloadPolicies     document.Entries[*document.Node] `key:"WorkloadPolicies" help:"Named sets of workload settings, which flows choose with wlmPolicy"`
	Overrides            document.Entries[*document.Node] `key:"Overrides" help:"Node properties, each as \"APP/FLOW#node.property\", and EXTERNAL variables, as \"APP/FLOW#name\""`
	UserVariables        document.Entries[string]         `key:"UserVariables" secret:"true" help:"Values for EXTERNAL variables that nothing else sets, and for [iib.user-NAME] in ACE's flows"`
	EnvironmentVariables document.Entries[string]         `key:"EnvironmentVariables" secret:"true" help:"Variables to set in the server's process. References in this file see them too"`
	Defaults             Defaults                         `key:"Defaults" help:"Defaults for ACE's applications"`
	Credentials          Credentials                      `key:"Credentials" help:"Users and passwords, as ACE keeps them"`
	Deploy               []Path                           `key:"Deploy" help:"Archives or source folders to deploy at start"`

	MaxBusyInstances int           `key:"maxBusyInstances" default:"0" min:"0" max:"1000000" help:"The most instances that work at once, over all flows; 0 for no limit"`
	MaxMessageSize   document.Size `key:"maxMessageSize" default:"4MiB" min:"1KiB" max:"64MiB" help:"The largest message"`
	MaxMessageMemory document.Size `key:"maxMessageMemory" min:"16MiB" max:"1TiB" help:"The memory for all messages in progress, and the most that one may take. If not set, 1GiB or a third of the container's or machine's memory, whichever is less"`
	ShutdownGrace    time.Duration `key:"shutdownGrace" default:"20s" help:"How long units in progress get to finish when their flow stops"`
	TraceNodes       bool          `key:"traceNodeLevel" default:"true" help:"false: ACE's Trace nodes write nothing"`

	DefaultQueueManager       string `key:"defaultQueueManager" help:"The queue manager of ACE's MQ nodes that name none: the entry under Brokers with this name, or else the default"`
	RemoteDefaultQueueManager string `key:"remoteDefaultQueueManager" help:"An MQEndpoint policy for those nodes, which wins over defaultQueueManager"`

	ResolveUserVariables bool `key:"resolveUserVariableEnvVars" default:"false" help:"Fill in references to the environment and to files under UserVariables"`
	ServerConfVersion    *int `key:"serverConfVersion" help:"Marks the file as ACE's: a ListenerPort of 0 is then the default port, and openTelemetryEnabled is false unless set"`

	// Disposable is set for a server whose databases are thrown away after use.
	Disposable bool

	expander yamlfile.Expander
	secrets  secret.Mask
	// ignored names the keys of ACE's that are set and have no effect.
	ignored []string
}

// Defaults is the section of that name in ACE.
type Defaults struct {
	PolicyProject string                   `key:"policyProject" default:"DefaultPolicies" help:"Where a policy is looked for that is named without its project"`
	Credentials   document.Entries[string] `key:"Credentials" help:"For each type of credential, the one to use where none is named"`
}

// Log is how the server logs.
type Log struct {
	OutputFormat string `key:"outputFormat" default:"text" oneOf:"text,json,idText,ibmjson" help:"Lines for people, or JSON objects. ACE's idText is taken as text, and its ibmjson as json"`
	Level        string `key:"level" default:"info" oneOf:"debug,info,warn,error" help:"The least severe level that is logged"`
}

// Check leaves text or json as the format.
func (l *Log) Check(*document.Node) document.Problems {
	if ours, isACEs := map[string]string{"idText": "text", "ibmjson": "json"}[l.OutputFormat]; isACEs {
		l.OutputFormat = ours
	}
	return nil
}

// Path is a file or folder, and where it was named.
type Path struct {
	Name string
	Pos  document.Position
}

// UnmarshalDocument reads a path.
func (p *Path) UnmarshalDocument(n *document.Node) document.Problems {
	var problems document.Problems
	if *p = (Path{n.Text, n.Pos}); p.Name == "" {
		problems.Add(n.Pos, "expected a path")
	} else if strings.Contains(strings.TrimSpace(p.Name), "\n") {
		// Perhaps a private key, which an error about the missing file would quote.
		p.Name = ""
		problems.Add(n.Pos, "expected the path of a file, not what it holds")
	}
	return problems
}

// DocumentType names the type on reference pages.
func (Path) DocumentType() string { return "path" }

// DocumentShape tells schemas what Path.UnmarshalDocument accepts.
func (Path) DocumentShape() document.Shape {
	return document.Shape{Form: document.StringForm}
}

// Locate returns where a path of the configuration leads.
func (c *Config) Locate(p Path) string {
	if filepath.IsAbs(p.Name) {
		return p.Name
	}
	return filepath.Join(c.Dir, p.Name)
}

// read returns a file that the configuration names, or reports it.
func (c *Config) read(p Path, problems *document.Problems) []byte {
	data, err := os.ReadFile(c.Locate(p))
	if err != nil {
		problems.Add(p.Pos, "%v", err)
	}
	return data
}

// Load reads the configuration of a working folder; with no file, the defaults.
// Mistakes come back together, as document.Problems.
func Load(dir string, lookupEnv func(string) (string, bool), flags ...Flag) (*Config, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("the working folder %s is not a folder that exists; \"integrationserver init\" makes one", dir)
	}
	path := filepath.Join(dir, FileName)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = refuseLookalike(dir)
	}
	if err != nil {
		return nil, err
	}
	return Parse(path, data, lookupEnv, flags...)
}

// refuseLookalike keeps a misnamed file from being passed over for the defaults.
func refuseLookalike(dir string) error {
	for _, name := range []string{"server.conf.yml", "server.conf.yaml.txt", "server.yaml", "server.conf"} {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return fmt.Errorf("%s would not be read: rename it to %s", filepath.Join(dir, name), FileName)
		}
	}
	return nil
}

// Parse reads a configuration whose working folder is that of path. If it is that folder's [FileName], [OverridesFile] is read too.
func Parse(path string, data []byte, lookupEnv func(string) (string, bool), flags ...Flag) (*Config, error) {
	root, problems := parseLayers(path, data, flags)
	if root == nil {
		return nil, problems.Err()
	}
	c := &Config{Dir: filepath.Dir(path)}
	if dir, err := filepath.Abs(c.Dir); err == nil {
		c.Name = filepath.Base(dir)
	}
	problems = append(problems, checkSafeguards(root)...)
	c.ignored = takeACEKeys(root, "", ACEKeys()) // first, since the ${...} in a script is a shell's
	c.expander.Dir = c.Dir
	unexpanded := c.expand(root, lookupEnv)
	problems = append(problems, document.Decode(root, c)...)
	c.ignored = append(c.ignored, c.idleDefaults()...)
	c.applyACEDefaults(root)
	c.checkEnvironment(&problems)
	c.completeBrokers(root.Get("Brokers"), &problems)
	c.completeDataSources(root.Get("DataSources"), &problems)
	c.checkCluster(root, &problems)
	for _, secure := range []*TLS{c.RestAdminListener.TLS, c.ResourceManagers.HTTPConnector.TLS, c.ResourceManagers.HTTPSConnector.TLS} {
		if secure != nil {
			c.loadTLS(secure, true, &problems)
		}
	}
	c.checkFlowEntries(&problems)
	if err := withoutPasswords(firstCauses(unexpanded, c.Conceal(problems))).Err(); err != nil {
		return nil, err
	}
	return c, nil
}

// firstCauses returns both lists, without the later problems that an earlier one at the same place explains.
func firstCauses(earlier, later document.Problems) document.Problems {
	explained := map[document.Position]bool{}
	for _, p := range earlier {
		explained[p.Position] = true
	}
	return append(earlier, slices.DeleteFunc(later, func(p document.Problem) bool { return explained[p.Position] })...)
}

// urlPassword finds scheme://user:password@, also when a message has cut it short or tidied it as a path.
var urlPassword = regexp.MustCompile(`(\w:/+[^\s:/]*:)(.*@|\S*\.\.\.)`)

// withoutPasswords masks URLs that a slip has put where the value is not known to be secret.
func withoutPasswords(problems document.Problems) document.Problems {
	for i, p := range problems {
		problems[i].Message = urlPassword.ReplaceAllString(p.Message, "${1}xxxxx@")
	}
	return problems
}

// checkEntryNames refuses names that could not each have a file or folder of their own.
func checkEntryNames[T any](what string, entries document.Entries[T], problems *document.Problems) {
	seen := map[string]string{}
	for _, entry := range entries {
		if err := bar.CheckName(entry.Key); err != nil {
			problems.Add(entry.Pos, "%s: %v", what, err)
		}
		if other, taken := seen[strings.ToLower(entry.Key)]; taken {
			problems.Add(entry.Pos, "%s: the names %q and %q differ only in case", what, other, entry.Key)
		}
		seen[strings.ToLower(entry.Key)] = entry.Key
	}
}

func (c *Config) checkFlowEntries(problems *document.Problems) {
	for _, entry := range c.Workload {
		if app, flow, _ := strings.Cut(entry.Key, "/"); entry.Key != "*" && (app == "" || flow == "") {
			problems.Add(entry.Pos, "an entry under Workload is named APP/FLOW or \"*\", not %q", entry.Key)
		}
		*problems = append(*problems, new(workload.Settings).Decode(entry.Value)...)
	}
	for _, entry := range c.WorkloadPolicies {
		*problems = append(*problems, new(workload.Settings).Decode(entry.Value)...)
		if inner := entry.Value.Get("wlmPolicy"); inner != nil {
			problems.Add(inner.Pos, "a policy cannot name another policy")
		}
	}
	for _, entry := range c.Overrides {
		target, property, _ := strings.Cut(entry.Key, "#")
		if app, flow, _ := strings.Cut(target, "/"); app == "" || app == "*" || flow == "" || property == "" || workload.IsSetting(property) && !strings.Contains(property, ".") {
			problems.Add(entry.Pos, "an override is named \"APP/FLOW#node.property\", not %q; workload settings go under Workload", entry.Key)
		}
	}
}

// Names lists the keys of a section.
func Names[T any](entries document.Entries[T]) []string {
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Key
	}
	return names
}
