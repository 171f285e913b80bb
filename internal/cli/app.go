// Package cli holds the habits that the example programs share: flags, output,
// signals and exit codes.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/daytwo/daytwo"
)

// App is one program.
type App struct {
	// Apply is --apply. Allow holds every --allow. Paths holds every -f.
	Apply bool
	Allow []daytwo.Allowance
	Paths []string

	root, running       *cobra.Command
	format, failOn      string
	exitCode            bool
	timeout             time.Duration
	allow               []string
	savePlan, savedPlan string
	loaded              Result
	reading             reading
	// document is the JSON of the result. It is printed last, with any failure in it.
	document atomic.Pointer[[]byte]
}

var formats = []string{"text", "json", "yaml", "markdown"}

// New returns a program with the flags that every command has, and no commands yet.
func New(name, short string) *App {
	a := &App{root: Program(name, short)}
	a.root.Long = short + "\n\n" + exitHelp
	a.root.PersistentFlags().StringVarP(&a.format, "output", "o", "text", "output format: "+strings.Join(formats, ", "))
	a.root.PersistentFlags().DurationVar(&a.timeout, "timeout", time.Hour, "stop the run after this long, and say how to resume; 0 is no bound")
	a.root.PersistentFlags().StringVar(&a.failOn, "fail-on", "blocker", "exit 2, and apply nothing, on a finding of this `SEVERITY` or worse: blocker or warning")
	a.root.PersistentFlags().BoolVar(&a.exitCode, "exit-code", false, "exit 3 if nothing blocks and there are steps to apply")
	Choices(a.root, "output", formats...)
	Choices(a.root, "fail-on", string(daytwo.Blocker), string(daytwo.Warning))
	return a
}

// Command adds a command without arguments, or with an empty name makes the program itself
// the command. Its context ends on --timeout or Ctrl-C.
func (a *App) Command(name, short string, run func(context.Context) error) *cobra.Command {
	cmd := a.root
	if name != "" {
		cmd = &cobra.Command{Use: name, Short: short}
		a.root.AddCommand(cmd)
	}
	cmd.Args, cmd.RunE = NoArgs, func(cmd *cobra.Command, _ []string) error {
		a.running = cmd
		if err := a.checkFlags(cmd); err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		context.AfterFunc(ctx, stop) // a second Ctrl-C ends the program at once
		if a.timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, a.timeout)
			defer cancel()
		}
		if term.IsTerminal(int(os.Stderr.Fd())) {
			ctx = a.reading.show(ctx, Notef)
		}
		err := runWithin(ctx, run)
		if _, explained := errors.AsType[*daytwo.ApplyError](err); err != nil && !explained && ctx.Err() != nil && a.Apply {
			err = fmt.Errorf("%w\nstopped early; run the same command again to resume", err)
		}
		return errors.Join(err, a.printDocument(err))
	}
	return cmd
}

// runWithin leaves run behind if it outlasts its context. API discovery,
// credential plugins and standard input take no context, and can hang.
func runWithin(ctx context.Context, run func(context.Context) error) error {
	const grace = 5 * time.Second
	done := make(chan error, 1)
	go func() { done <- run(ctx) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return err
	case <-time.After(grace):
		return fmt.Errorf("%w: a server, a credential plugin or standard input did not answer", ctx.Err())
	}
}

// ApplyFlags gives the command --apply, --save-plan, --plan and --allow.
func (a *App) ApplyFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.Apply, "apply", false, "carry the plan out; without it nothing is written")
	OutputFlag(cmd, &a.savePlan, "save-plan", "keep the plan in `FILE`, for review and for --plan")
	cmd.Flags().StringVar(&a.savedPlan, "plan", "", "with --apply, do what the saved plan in `FILE` shows, or stop")
	cmd.MarkFlagsMutuallyExclusive("save-plan", "plan")
	a.AllowFlag(cmd)
}

// AllowFlag gives the command --allow.
func (a *App) AllowFlag(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&a.allow, "allow", nil, "accept the risk `CODE[=OBJECT]`; without OBJECT, for every object (repeatable)")
	Choices(cmd, "allow", Codes()...)
}

func (a *App) checkFlags(cmd *cobra.Command) error {
	a.format, a.failOn = strings.ToLower(a.format), strings.ToLower(a.failOn)
	if !slices.Contains(formats, a.format) {
		return fmt.Errorf("unknown output format %q: choose one of %s", a.format, strings.Join(formats, ", "))
	}
	if !slices.Contains([]daytwo.Severity{daytwo.Blocker, daytwo.Warning}, daytwo.Severity(a.failOn)) {
		return fmt.Errorf("--fail-on %q: choose blocker or warning", a.failOn)
	}
	// --plan "$UNSET" must not apply what nobody has reviewed.
	if cmd.Flags().Changed("plan") && a.savedPlan == "" {
		return errors.New("--plan: the name of the file is empty")
	}
	if a.savedPlan != "" && !a.Apply {
		return errors.New("--plan goes with --apply")
	}
	if a.timeout < 0 {
		return errors.New("--timeout is negative")
	}
	for _, text := range a.allow {
		allowance, err := daytwo.ParseAllowance(text)
		if err != nil {
			return err
		}
		a.Allow = append(a.Allow, allowance)
	}
	return checkOutputs(cmd)
}

// ClusterName reads the value of --cluster.
func ClusterName(text string) (types.NamespacedName, error) {
	namespace, name, _ := strings.Cut(text, "/")
	if len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(name)) > 0 {
		return types.NamespacedName{}, fmt.Errorf("--cluster %q: write NAMESPACE/NAME, in lower case", text)
	}
	return types.NamespacedName{Namespace: namespace, Name: name}, nil
}
