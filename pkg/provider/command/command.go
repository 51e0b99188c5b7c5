// Package command makes any program a seat: it runs once for each message.
package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"gitrig/pkg/clock"
	"gitrig/pkg/fault"
	"gitrig/pkg/provider"
	"gitrig/pkg/text"
)

// New returns the provider of command seats.
func New() provider.Provider { return runner{} }

type runner struct{}

// Version is empty: there is no one program to install.
func (runner) Version(context.Context) (string, error) { return "", nil }

func (runner) Run(ctx context.Context, launch provider.Launch, mail <-chan provider.Message, report func(provider.Status)) error {
	if len(launch.Command) == 0 {
		return fault.Invalid.Errorf(`seat %s has no program: give it a "command" in seats.json`, launch.Seat)
	}
	status := provider.Status{State: provider.Idle}
	for {
		report(status)
		var message provider.Message
		select {
		case <-ctx.Done():
			return ctx.Err()
		case next, open := <-mail:
			if !open {
				return nil
			}
			message = next
		}
		status.State, status.Failure = provider.Busy, nil
		report(status)
		err := runOnce(ctx, launch, message)
		switch {
		case err == nil:
			status.Acknowledged = message.ID
		case ctx.Err() != nil:
			return ctx.Err()
		default:
			status.Failure = &provider.Failure{Message: message.ID, Reason: err.Error(), At: clock.Now()}
		}
		status.State = provider.Idle
	}
}

// runOnce gives the program files and no pipes, so a child that it leaves running holds nothing up and loses nothing.
func runOnce(ctx context.Context, launch provider.Launch, message provider.Message) error {
	input, err := unnamedFile(launch.AgentDir, message.Text)
	if err != nil {
		return err
	}
	defer input.Close()
	var env []string
	if message.Ticket != "" {
		env = append(env, "GITRIG_TICKET="+message.Ticket)
	}
	cmd := provider.Command(ctx, cmp.Or(message.Dir, launch.Dir), launch.Command, env...)
	cmd.Stdin = input
	if err = cmd.Run(); err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w%s", launch.Command[0], err, lastOutput(ctx, launch.Terminal))
}

func unnamedFile(dir, content string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(dir, "message-*")
	if err != nil {
		return nil, err
	}
	_, writeErr := file.WriteString(content)
	_, seekErr := file.Seek(0, io.SeekStart)
	if err := errors.Join(writeErr, seekErr, os.Remove(file.Name())); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func lastOutput(ctx context.Context, terminal provider.Terminal) string {
	if terminal == nil {
		return ""
	}
	screen, err := terminal.Screen(ctx)
	if err != nil || screen.LastWords(3) == "" {
		return ""
	}
	return "; its pane ends with: " + text.Clip(screen.LastWords(3), 300)
}
