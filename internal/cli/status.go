package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/integrationserver/integrationserver/internal/bar"
	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/memory"
	"github.com/integrationserver/integrationserver/internal/server"
)

func statusCommand() *cobra.Command {
	var watch bool
	var interval time.Duration
	cmd := &cobra.Command{Use: "status", Short: "Show flows, queues and pools", Args: cobra.NoArgs}
	cmd.Flags().BoolVar(&watch, "watch", false, "keep showing them, with rates, until q or Ctrl-C")
	cmd.Flags().DurationVar(&interval, "interval", time.Second, "how often --watch asks the server")
	talkToServer(cmd, func(r *remote, _ []string) error {
		switch {
		case !watch && cmd.Flags().Changed("interval"):
			return usagef("--interval is for --watch")
		case interval < shortestInterval:
			return usagef("--interval must be at least %s", shortestInterval)
		case watch:
			return watchStatus(r, interval)
		}
		status, err := r.Status(r.context())
		if err != nil {
			return err
		}
		if r.asJSON {
			return printJSON(cmd, status)
		}
		printStatus(cmd.OutOrStdout(), status)
		return nil
	})
	return cmd
}

// table prints rows in aligned columns, and a blank line after them.
func table(out io.Writer, heading string, rows [][]any) {
	if len(rows) == 0 {
		return
	}
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, heading)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = printable(strings.Join(strings.Fields(fmt.Sprint(cell)), " "))
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	fmt.Fprintln(w)
	_ = w.Flush() // as with any print to a terminal
}

func age(since time.Time) string {
	if since.IsZero() {
		return "-"
	}
	return max(0, time.Since(since)).Round(time.Second).String()
}

func printStatus(out io.Writer, status server.Status) {
	var flows, repeats, queues, pools, brokers, shared [][]any
	for _, app := range status.Applications {
		if kind := map[string]bar.Kind{server.KindSharedLibrary: bar.SharedLibrary, server.KindPolicyProject: bar.PolicyProject}[app.Kind]; kind != bar.App {
			shared = append(shared, []any{app.Name, kind})
		}
	}
	for _, f := range status.Flows {
		if f.NotRunnable {
			flows = append(flows, []any{f.Name, "not runnable", "-", "-", "-", "-", "-", "-", "-", "-", "-"})
			continue
		}
		flows = append(flows, []any{
			f.Name, f.State, f.Delivery, f.Diagnosis.Condition, fmt.Sprintf("%d/%d", f.Instances, f.MaxInstances), f.Busy,
			f.Processed, f.BackedOut, f.Retries, f.Records, unitOf(f),
		})
		if len(f.AtLeastOnce) > 0 {
			repeats = append(repeats, []any{f.Name, strings.Join(f.AtLeastOnce, "; ")})
		}
	}
	for _, q := range status.Queues {
		queues = append(queues, []any{q.Name, q.Broker, q.Depth, q.Held, age(q.Oldest)})
	}
	for _, p := range status.Pools {
		pools = append(pools, []any{p.Name, fmt.Sprintf("%d/%d", p.Open, p.MaxSize), p.Active, p.Idle, p.Waiting, p.Peak, p.URL})
	}
	for _, b := range status.Brokers {
		brokers = append(brokers, []any{b.Name, cmp.Or(b.URL, "(no port)")})
	}
	if len(status.Applications) == 0 {
		fmt.Fprint(out, "Nothing is deployed.\n\n")
	}
	table(out, "FLOW\tSTATE\tDELIVERY\tCONDITION\tINSTANCES\tBUSY\tPROCESSED\tBACKED OUT\tRETRIES\tRECORDS OUT\tUNIT", flows)
	table(out, "FLOW\tAT LEAST ONCE", repeats)
	printElements(out, elementsOf(status.Flows))
	printConcurrency(out, status.Flows)
	printWaiting(out, status.Flows)
	printRisks(out, status.Flows)
	var members [][]any
	for _, m := range memberRows(status.Cluster) {
		members = append(members, append([]any{m.name}, m.figures...))
	}
	table(out, memberHeading, members)
	table(out, "SHARED\tKIND", shared)
	table(out, "QUEUE\tBROKER\tDEPTH\tHELD\tOLDEST", queues)
	table(out, "POOL\tOPEN\tACTIVE\tIDLE\tWAITING\tPEAK\tURL", pools)
	table(out, "BROKER\tURL", brokers)
	printMemory(out, status.Memory)
	for _, t := range troubles(status) {
		fmt.Fprintln(out, printable(t.text))
	}
}

// printMemory shows nothing for a server of a release that had no budget.
func printMemory(out io.Writer, m memory.BudgetStatus) {
	if m.Limit == 0 {
		return
	}
	mib := func(bytes int) string { return fmt.Sprintf("%.1fMiB", float64(bytes)/(1<<20)) }
	row := []any{mib(m.Used), document.Size(m.Limit), mib(m.Units), mib(m.Inputs), mib(m.Caches), m.Waiting}
	table(out, "MEMORY\tLIMIT\tUNITS\tINPUTS\tCACHES\tWAITING", [][]any{row})
}
