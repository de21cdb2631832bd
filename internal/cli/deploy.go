package cli

import (
	"bytes"
	"strings"

	"github.com/spf13/cobra"

	"github.com/integrationserver/integrationserver/internal/bar"
)

func deployCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "deploy PATH...", Short: "Deploy archives or source folders", Args: cobra.MinimumNArgs(1),
		Long: "Deploy archives or source folders, all or none, and return once their flows run.\n" +
			"An application that is already deployed keeps running unless its new version passes every check.",
	}
	talkToServer(cmd, func(r *remote, paths []string) error {
		apps, err := loadAll(paths)
		if err != nil {
			return err
		}
		var archive bytes.Buffer
		if err := bar.Write(&archive, apps); err != nil {
			return err
		}
		return r.printLog(r.Deploy(r.context(), archive.Bytes()))
	})
	return cmd
}

func loadAll(paths []string) ([]bar.Application, error) {
	var all []bar.Application
	for _, path := range paths {
		apps, err := bar.Load(path)
		if err != nil {
			return nil, err
		}
		all = append(all, apps...)
	}
	return all, nil
}

// targetArgument is APP or APP/FLOW. A shell's completion of a folder leaves a slash behind.
func targetArgument(args []string) string { return strings.TrimSuffix(args[0], "/") }

func undeployCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "undeploy APP", Short: "Stop and remove an application; its queues stay", Args: cobra.ExactArgs(1)}
	return talkToServer(cmd, func(r *remote, args []string) error {
		return r.printLog(r.Undeploy(r.context(), targetArgument(args)))
	}).completeFirst(applicationNames)
}

func startCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "start APP|APP/FLOW", Short: "Start a flow, or all flows of an application", Args: cobra.ExactArgs(1)}
	return talkToServer(cmd, func(r *remote, args []string) error {
		return r.printLog(r.Start(r.context(), targetArgument(args)))
	}).completeFirst(targetNames)
}

func stopCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "stop APP|APP/FLOW", Short: "Drain and stop a flow, or all flows of an application", Args: cobra.ExactArgs(1)}
	return talkToServer(cmd, func(r *remote, args []string) error {
		return r.printLog(r.Stop(r.context(), targetArgument(args)))
	}).completeFirst(targetNames)
}
