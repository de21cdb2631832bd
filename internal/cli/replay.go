package cli

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/integrationserver/integrationserver/internal/server"
)

func replayCommand() *cobra.Command {
	var broker string
	var positions []uint
	var most uint
	var selection server.Selection
	cmd := &cobra.Command{
		Use: "replay QUEUE", Short: "Move backed-out messages back to their queue", Args: cobra.ExactArgs(1),
		Long: "Move the messages of a backout queue, all or chosen ones, back to the queue that each came from.\n" +
			"QUEUE is the backout queue, or the input queue that it belongs to.",
	}
	brokerFlag(cmd, &broker)
	cmd.Flags().UintSliceVar(&positions, "position", nil, "only the messages at these `positions`, as browse shows them")
	cmd.Flags().StringVar(&selection.Flow, "flow", "", "only those that this `APP/FLOW` backed out")
	cmd.Flags().StringVar(&selection.Error, "error", "", "only those whose error contains this `text`")
	cmd.Flags().UintVar(&most, "max", 0, "stop after `N` messages (default: all)")
	cmd.Flags().StringVar(&selection.To, "to", "", "send them to this `queue` instead")
	return talkToServer(cmd, func(r *remote, args []string) error {
		selection.Max = int(min(most, math.MaxInt))
		for _, position := range positions {
			selection.Positions = append(selection.Positions, uint64(position))
		}
		queue, err := r.queue(broker, args[0])
		if err != nil {
			return err
		}
		replayed, err := queue.Replay(r.context(), selection)
		if err != nil {
			return err
		}
		var lines []string
		for _, to := range slices.Sorted(maps.Keys(replayed.Moved)) {
			lines = append(lines, fmt.Sprintf("moved %s from %s to %s", plural(replayed.Moved[to], "message"), replayed.From, to))
		}
		if lines == nil {
			lines = []string{"moved 0 messages from " + replayed.From}
		}
		errs := []error{r.result(replayed, "%s", strings.Join(lines, "\n"))}
		if replayed.Unrouted > 0 {
			errs = append(errs, fmt.Errorf("left %s with no record of a queue of origin; --to names one", plural(replayed.Unrouted, "message")))
		}
		if len(replayed.Missing) > 0 {
			errs = append(errs, fmt.Errorf("%s has no message at positions %v", replayed.From, replayed.Missing))
		}
		return errors.Join(errs...)
	}).completeFirst(queueNames)
}
