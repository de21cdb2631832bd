package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/integrationserver/integrationserver/internal/server"
)

const changesHelp = "KEY=VALUE makes a live change, which lasts over restarts and deployments. KEY= drops one, and --reset drops all."

func workloadCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "workload APP/FLOW [KEY=VALUE...]", Short: "Show a flow's workload settings, or change them while it runs",
		Long: "Show each workload setting of a flow with its origin, or change some while it runs.\n" + changesHelp,
	}
	return settingsCommand(cmd, func(ctx context.Context, r *remote, flow string, changes server.Changes) (server.WorkloadView, error) {
		if app, name, _ := strings.Cut(flow, "/"); app == "" || name == "" {
			return server.WorkloadView{}, usagef("name a flow, as APP/FLOW")
		}
		if len(changes) == 0 {
			return r.Workload(ctx, flow)
		}
		return r.ChangeWorkload(ctx, flow, changes)
	}).completeFirst(flowNames)
}

func poolCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "pool DATASOURCE [KEY=VALUE...]", Short: "Show a pool's sizes, or change them while it runs",
		Long: "Show maxSize and minIdle of a data source's pool, or change them while it runs.\n" + changesHelp,
	}
	return settingsCommand(cmd, func(ctx context.Context, r *remote, name string, changes server.Changes) (server.WorkloadView, error) {
		if len(changes) == 0 {
			return r.Pool(ctx, name)
		}
		return r.ChangePool(ctx, name, changes)
	}).completeFirst(func(status server.Status) (names []string) {
		for _, pool := range status.Pools {
			names = append(names, pool.Name)
		}
		return names
	})
}

// settingsCommand shows the settings that call returns, after the changes on the command line.
func settingsCommand(cmd *cobra.Command, call func(context.Context, *remote, string, server.Changes) (server.WorkloadView, error)) *remote {
	cmd.Args = cobra.MinimumNArgs(1)
	reset := cmd.Flags().Bool("reset", false, "drop all live changes first")
	return talkToServer(cmd, func(r *remote, args []string) error {
		changes := server.Changes{}
		if *reset {
			changes["*"] = nil
		}
		for _, arg := range args[1:] {
			key, value, found := strings.Cut(arg, "=")
			if _, twice := changes[key]; !found || twice {
				return usagef("give each setting once, as KEY=VALUE, or as KEY= to drop its live change; not %q", arg)
			}
			if changes[key] = &value; value == "" {
				changes[key] = nil
			}
		}
		view, err := call(r.context(), r, args[0], changes)
		if err != nil {
			return err
		}
		if r.asJSON {
			return printJSON(cmd, view)
		}
		var rows [][]any
		for _, v := range view.Settings {
			origin := v.Origin
			if v.Masks != nil && v.Masks.Origin != "default" {
				origin += fmt.Sprintf(", over %s from %s", v.Masks.Value, v.Masks.Origin)
			}
			rows = append(rows, []any{v.Key, cmp.Or(v.Value, "-"), origin})
		}
		table(cmd.OutOrStdout(), "SETTING\tVALUE\tORIGIN", rows)
		for _, warning := range view.Warnings {
			r.note("warning: %s", warning)
		}
		return nil
	})
}
