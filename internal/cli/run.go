package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/integrationserver/integrationserver/internal/admin"
	"github.com/integrationserver/integrationserver/internal/config"
	"github.com/integrationserver/integrationserver/internal/server"
)

func (p Program) runCommand() *cobra.Command {
	var dir string
	var flags config.Log
	var asJSON bool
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
			cfg, err := config.Load(dir, os.LookupEnv)
			if err != nil {
				return err
			}
			log := newLogger(cmd.ErrOrStderr(), config.Log{
				OutputFormat: cmp.Or(flags.OutputFormat, cfg.Log.OutputFormat), Level: cmp.Or(flags.Level, cfg.Log.Level),
			})
			return p.serve(cmd.Context(), cfg, log)
		},
	}
	cmd.Flags().StringVarP(&dir, "work-dir", "w", ".", "the working `folder`")
	cmd.Flags().StringVar(&flags.OutputFormat, "log-format", "", "text or json, in place of Log.outputFormat")
	cmd.Flags().StringVar(&flags.Level, "log-level", "", "debug, info, warn or error, in place of Log.level")
	cmd.Flags().BoolVar(&asJSON, "json", false, "the same as --log-format json")
	cmd.MarkFlagsMutuallyExclusive("json", "log-format")
	_ = cmd.MarkFlagDirname("work-dir") // fails only for an unknown flag
	return cmd
}

// serve runs a server until ctx ends.
func (p Program) serve(ctx context.Context, cfg *config.Config, log zerolog.Logger) error {
	s, err := server.Open(cfg, p.NodeTypes, log)
	if err != nil {
		return err
	}
	defer s.Close(context.Background())

	handler := admin.NewHandler(s)
	address := "off"
	if cfg.RestAdminListener.Port >= 0 {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", cfg.RestAdminListener.Address())
		if err != nil {
			return fmt.Errorf("the admin API cannot listen (RestAdminListener in %s sets its port): %w", config.FileName, err)
		}
		api := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
		defer api.Close()
		go func() {
			if err := api.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
				log.Error().Err(err).Msg("the admin API has stopped")
			}
		}()
		address = "http://" + listener.Addr().String()
	}
	if err := s.Resume(ctx); err != nil {
		return err
	}
	handler.SetReady(true)
	log.Info().Str("admin", address).Str("version", version()).Msg("ready")

	<-ctx.Done()
	impatient, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	handler.SetReady(false)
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

func newLogger(out io.Writer, settings config.Log) zerolog.Logger {
	if settings.OutputFormat == "text" {
		out = zerolog.ConsoleWriter{Out: out, NoColor: !isTerminal(out) || os.Getenv("NO_COLOR") != "", TimeFormat: "2006-01-02 15:04:05.000"}
	}
	level, _ := zerolog.ParseLevel(settings.Level) // checked by the caller
	return zerolog.New(zerolog.SyncWriter(out)).Level(level).Hook(timestamp{})
}
