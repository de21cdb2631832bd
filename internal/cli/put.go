package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/integrationserver/integrationserver/internal/admin"
	"github.com/integrationserver/integrationserver/internal/charset"
	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/records"
	"github.com/integrationserver/integrationserver/internal/server"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// longFile is the number of messages from which put shows its progress.
const longFile = 5000

type putFlags struct {
	broker, format, delimiter string
	encoding                  string
	headers                   []string
	whole, wait               bool
	timeout                   time.Duration
}

type putResult struct {
	Queue string `json:"queue"`
	Sent  int    `json:"sent"`
	// BackedOut is set after --wait. It counts what reached the backout queues meanwhile, whoever sent it.
	BackedOut *uint64 `json:"backedOut,omitempty"`
	// Waiting counts, after --wait, the messages of the queue's flows that wait for a retry or behind one.
	Waiting uint64 `json:"waiting,omitempty"`
}

func putCommand() *cobra.Command {
	var flags putFlags
	cmd := &cobra.Command{
		Use: "put QUEUE [FILE]", Short: "Send the messages in a file, or on standard input", Args: cobra.RangeArgs(1, 2),
		Long: "Send a message for each line of JSON Lines, each element of a JSON array, or each row of CSV with a header.\n" +
			"A CSV row becomes a JSON object of strings, with null for an empty cell that has no quotes.\n" +
			"A file is read through first, so that one with a mistake sends nothing.",
	}
	brokerFlag(cmd, &flags.broker)
	cmd.Flags().StringVar(&flags.format, "format", "auto", "auto, jsonl, json, csv or lines")
	cmd.Flags().StringVar(&flags.delimiter, "delimiter", "", "the `character` between CSV cells, or tab (default: detected)")
	cmd.Flags().StringVar(&flags.encoding, "encoding", "", "the file's `encoding`, such as windows-1252 (default: UTF-8)")
	cmd.Flags().BoolVar(&flags.whole, "whole", false, "send the whole file as one message, byte for byte")
	cmd.Flags().StringArrayVarP(&flags.headers, "header", "H", nil,
		"a header for every message, as `NAME=VALUE`; or the columns of CSV that has no header, as id,name")
	cmd.Flags().BoolVar(&flags.wait, "wait", false, "return when the messages have been processed")
	cmd.Flags().DurationVar(&flags.timeout, "timeout", 0, "with --wait, fail after this long (default: never)")
	cmd.MarkFlagsMutuallyExclusive("whole", "format")
	cmd.MarkFlagsMutuallyExclusive("whole", "encoding")
	return talkToServer(cmd, flags.run).completeFirst(queueNames)
}

func brokerFlag(cmd *cobra.Command, broker *string) {
	cmd.Flags().StringVar(broker, "broker", "default", "the queue's broker, an entry under Brokers")
}

func (f *putFlags) parse() (options records.Options, headers message.Headers, err error) {
	options.Format = f.format
	if !slices.Contains([]string{"auto", "jsonl", "json", "csv", "lines"}, f.format) {
		return options, nil, usagef("--format must be auto, jsonl, json, csv or lines")
	}
	if f.whole {
		options.Format = "whole"
	}
	delimiter, ok := records.ParseDelimiter(f.delimiter)
	if !ok {
		return options, nil, usagef("--delimiter must be one character, or tab")
	}
	options.Delimiter = delimiter
	options.Encoding, err = charset.Named(f.encoding)
	if err != nil {
		return options, nil, usagef("--encoding: %v", err)
	}
	switch {
	case options.Delimiter != 0 && options.Format != "auto" && options.Format != "csv":
		return options, nil, usagef("--delimiter is for CSV only")
	case f.timeout < 0:
		return options, nil, usagef("--timeout must not be negative")
	case f.timeout != 0 && !f.wait:
		return options, nil, usagef("--timeout needs --wait")
	}
	headers = message.Headers{}
	for _, header := range f.headers {
		at := strings.IndexAny(header, "=:")
		if at < 0 && strings.Contains(header, ",") {
			options.Header = strings.Split(strings.TrimSuffix(header, ","), ",")
			continue
		}
		if at <= 0 {
			return options, nil, usagef("--header takes NAME=VALUE, not %q; column names have commas, as in id,name", header)
		}
		headers[header[:at]] = append(headers[header[:at]], strings.TrimSpace(header[at+1:]))
	}
	if err := options.Check(); err != nil {
		return options, nil, usagef("%v", err)
	}
	return options, headers, nil
}

func (f *putFlags) run(r *remote, args []string) error {
	options, headers, err := f.parse()
	if err != nil {
		return err
	}
	if err := checkQueueComesFirst(args); err != nil {
		return err
	}
	queue, err := r.queue(f.broker, args[0])
	if err != nil {
		return err
	}
	input := r.cmd.InOrStdin()
	options.Name = "standard input"
	if len(args) == 2 && args[1] != "-" {
		file, err := os.Open(args[1])
		if err != nil {
			return err
		}
		defer file.Close()
		if info, err := file.Stat(); err == nil && info.IsDir() {
			return fmt.Errorf("%s is a folder: name one file of messages", args[1])
		}
		input, options.Name = file, args[1]
	}
	before, err := r.Status(r.context())
	if err != nil {
		return err
	}
	if err := checkDestination(r, queue, before); err != nil {
		return err
	}
	if isTerminal(input) {
		r.note("Type the messages, and end with Ctrl-D (on Windows, Ctrl-Z and Enter).")
	}
	options.MaxSize = before.MaxMessageSize
	total, err := countRecords(r.context(), input, options)
	if err != nil {
		return fmt.Errorf("%w; nothing was sent", err)
	}

	bar := progressbar.NewOptions(total, progressbar.OptionSetWriter(r.cmd.ErrOrStderr()), progressbar.OptionClearOnFinish(),
		progressbar.OptionSetVisibility(total >= longFile && isTerminal(r.cmd.ErrOrStderr())),
		progressbar.OptionShowCount(), progressbar.OptionThrottle(100*time.Millisecond))
	result := putResult{Queue: queue.Name}
	err = sendRecords(r.context(), input, options, headers, func(batch []server.Message) error {
		if err := queue.Put(r.context(), batch); err != nil {
			return err
		}
		result.Sent += len(batch)
		return bar.Add(len(batch))
	})
	if err != nil {
		_ = bar.Clear() // the error matters more
		return fmt.Errorf("%w (%s sent before that)", err, plural(result.Sent, "message"))
	}
	text := fmt.Sprintf("sent %s to %s", plural(result.Sent, "message"), queue.Name)
	if f.wait && result.Sent > 0 {
		backedOut, err := f.await(r, queue, before)
		if err != nil {
			return fmt.Errorf("%s, but %w", text, err)
		}
		result.BackedOut, result.Waiting = &backedOut, awaitingRetry(r, queue.Name)
		if result.Waiting > 0 {
			text += fmt.Sprintf("; %d backed out, and %d wait to be tried again", backedOut, result.Waiting)
		} else {
			text += fmt.Sprintf("; all done, %d backed out", backedOut)
		}
	}
	return r.result(result, "%s", text)
}

// awaitingRetry counts the messages that wait for a retry, or behind one, in the flows that read a queue.
func awaitingRetry(r *remote, queue string) (count uint64) {
	status, _ := r.Status(r.context()) // the messages are sent, so a failure here must not fail the command
	var readers []string
	for _, f := range status.Flows {
		if slices.ContainsFunc(f.Inputs, func(input server.InputStatus) bool { return input.Queue == queue }) {
			readers = append(readers, f.Name)
		}
		isPart := slices.Contains(readers, f.Name) || f.Element != nil && slices.Contains(readers, f.Element.Flow)
		for _, w := range f.Waiting {
			if isPart && w.For != server.ForDelay {
				count += w.Messages
			}
		}
	}
	return count
}

// checkQueueComesFirst keeps a file's name from becoming a queue. A queue that is named like a file takes an explicit FILE or "-".
func checkQueueComesFirst(args []string) error {
	if info, err := os.Stat(args[0]); err != nil || !info.Mode().IsRegular() {
		return nil //nolint:nilerr // It is no file, which is as it should be.
	}
	if len(args) == 1 || args[1] != "-" && !exists(args[1]) {
		return usagef("%s is a file, and the queue comes first; if it is the queue's name too, give - for standard input", args[0])
	}
	return nil
}

// checkDestination refuses an unknown broker, and warns when a slip of the hand is about to make a new queue.
func checkDestination(r *remote, queue admin.QueueClient, status server.Status) error {
	var brokers, queues []string
	for _, b := range status.Brokers {
		brokers = append(brokers, b.Name)
	}
	if !slices.Contains(brokers, queue.Broker) {
		return fmt.Errorf("there is no broker %q%s", queue.Broker, document.Suggest(queue.Broker, brokers))
	}
	for _, q := range status.Queues {
		if q.Broker == queue.Broker {
			queues = append(queues, q.Name)
		}
	}
	if hint := document.Suggest(queue.Name, queues); hint != "" && !slices.Contains(queues, queue.Name) {
		r.note("warning: there is no queue %s yet%s", queue.Name, hint)
	}
	return nil
}
