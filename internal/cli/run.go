package cli

import (
	"cmp"
	"context"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/integrationserver/integrationserver/internal/admin"
	"github.com/integrationserver/integrationserver/internal/config"
	"github.com/integrationserver/integrationserver/internal/memory"
	"github.com/integrationserver/integrationserver/internal/secret"
	"github.com/integrationserver/integrationserver/internal/server"
	"github.com/integrationserver/integrationserver/internal/watch"
)

// ballast is memory that is never touched, and so never resident. The collector counts it as
// live, and then runs a third as often on a server's small heap. Raising GOGC would do that
// too, but would multiply a large heap as well.
const ballast = 12 << 20

func (p Program) runCommand() *cobra.Command {
	var dir string
	var flags config.Log
	var asJSON, watching bool
	cmd := &cobra.Command{
		Use: "run", Short: "Run a server", Args: cobra.NoArgs,
		Long: "Run a server on a working folder, which holds server.conf.yaml and all of the server's state.\n" +
			"SIGTERM or Ctrl-C lets the units in progress finish; a second one rolls them back.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			if asJSON {
				flags.OutputFormat = "json"
			}
			if !slices.Contains([]string{"", "text", "json"}, flags.OutputFormat) {
				return usagef("--log-format must be text or json")
			}
			if !slices.Contains([]string{"", "debug", "info", "warn", "error"}, flags.Level) {
				return usagef("--log-level must be debug, info, warn or error")
			}
			return p.run(cmd, dir, flags, watching)
		},
	}
	cmd.Flags().StringVarP(&dir, "work-dir", "w", ".", "the working `folder`")
	cmd.Flags().BoolVar(&watching, "watch", false, "redeploy what is under Deploy whenever it is saved")
	cmd.Flags().StringVar(&flags.OutputFormat, "log-format", "", "text or json, in place of Log.outputFormat")
	cmd.Flags().StringVar(&flags.Level, "log-level", "", "debug, info, warn or error, in place of Log.level")
	cmd.Flags().BoolVar(&asJSON, "json", false, "the same as --log-format json")
	addACEFlags(cmd.Flags())
	cmd.MarkFlagsMutuallyExclusive("json", "log-format")
	_ = cmd.MarkFlagDirname("work-dir") // fails only for an unknown flag
	return cmd
}

// run serves until a signal comes. When the log is JSON, so is the reason for a failure.
func (p Program) run(cmd *cobra.Command, dir string, flags config.Log, watching bool) error {
	stopping, impatient, release := stopSignals(cmd.Context())
	defer release()
	defer runtime.KeepAlive(make([]byte, ballast))
	cfg, err := configure(dir, cmd.Flags())
	if err == nil {
		flags = config.Log{OutputFormat: cmp.Or(flags.OutputFormat, cfg.Log.OutputFormat), Level: cmp.Or(flags.Level, cfg.Log.Level)}
		log := newLogger(cmd.ErrOrStderr(), flags, cfg.Secrets())
		err = cfg.Secrets().Error(p.serve(stopping, impatient, cfg, log, watching))
	}
	if err == nil || flags.OutputFormat != "json" {
		return err
	}
	log := newLogger(cmd.ErrOrStderr(), config.Log{OutputFormat: "json", Level: "error"}, cfg.Secrets())
	for _, problem := range problemsOf(err) {
		log.Error().Stringer("error", problem).Msg("cannot start")
	}
	return errLogged
}

// stopSignals returns contexts that end at the first Ctrl-C or SIGTERM, and at the second.
func stopSignals(ctx context.Context) (first, second context.Context, release func()) {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	second, endSecond := context.WithCancel(ctx)
	first, endFirst := context.WithCancel(second)
	go func() {
		for _, end := range []context.CancelFunc{endFirst, endSecond} {
			select {
			case <-signals:
			case <-second.Done():
			}
			end()
		}
	}()
	return first, second, func() { signal.Stop(signals); endSecond() }
}

// serve runs a server until ctx ends, and then drains it until impatient does.
func (p Program) serve(ctx, impatient context.Context, cfg *config.Config, log zerolog.Logger, watching bool) error {
	if os.Getenv("GOMEMLIMIT") == "" {
		defer memory.LimitHeap(cfg.SoftMemoryLimit())()
	}
	s, err := server.Open(cfg, p.NodeTypes, log)
	if err != nil {
		return err
	}
	defer s.Close(context.Background())
	if !exists(filepath.Join(cfg.Dir, config.FileName)) {
		dir, _ := filepath.Abs(cfg.Dir) // only for the log
		log.Warn().Str("folder", dir).Msg("there is no " + config.FileName + " in the working folder, which -w names")
	}

	api, err := admin.Listen(cfg, s, log)
	if err != nil {
		return err
	}
	defer api.Close()
	if watching {
		var wait func()
		if wait, err = watch.Start(ctx, cfg, s, log); err == nil {
			defer wait()
		}
	} else {
		err = s.Resume(ctx)
	}
	if ctx.Err() == nil {
		if err != nil {
			return err
		}
		api.SetReady(true)
		log.Info().Str("admin", api.URL()).Str("version", version()).Msg("ready")
	}

	<-ctx.Done()
	api.SetReady(false)
	log.Info().Stringer("grace", cfg.ShutdownGrace).Msg("stopping")
	s.Close(impatient)
	log.Info().Msg("stopped")
	return nil
}

// timestamp is a hook because zerolog's own takes its format from a global, and has whole seconds by default.
type timestamp struct{}

func (timestamp) Run(e *zerolog.Event, _ zerolog.Level, _ string) {
	e.Str(zerolog.TimestampFieldName, time.Now().Format("2006-01-02T15:04:05.000Z07:00"))
}

func newLogger(out io.Writer, settings config.Log, secrets *secret.Mask) zerolog.Logger {
	if settings.OutputFormat == "text" {
		out = zerolog.ConsoleWriter{Out: out, NoColor: !isTerminal(out) || os.Getenv("NO_COLOR") != "", TimeFormat: "2006-01-02 15:04:05.000"}
	}
	level, _ := zerolog.ParseLevel(settings.Level) // checked by the caller
	return zerolog.New(secrets.Log(zerolog.SyncWriter(out))).Level(level).Hook(timestamp{})
}
