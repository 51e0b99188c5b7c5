package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"gitrig/pkg/fault"
	"gitrig/pkg/files"
	"gitrig/pkg/home"
	"gitrig/pkg/text"
)

// app is the surroundings of one run: its streams and the flags that every command shares.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	rigName        string
	as             string
	json           bool
}

// home finds the rig that this run means.
func (a *app) home() (home.Rig, error) { return home.Find(a.rigName) }

// insideSeat returns the seat that this process runs in, if any.
func insideSeat() string { return os.Getenv("GITRIG_SEAT") }

// operatorHome is home for the commands that no seat may run.
func (a *app) operatorHome(cmd *cobra.Command) (home.Rig, error) {
	if err := a.operatorOnly(cmd); err != nil {
		return home.Rig{}, err
	}
	return a.home()
}

func (a *app) isOperator() bool { return insideSeat() == "" && a.as == "" }

func (a *app) operatorOnly(cmd *cobra.Command) error {
	if !a.isOperator() {
		return fault.Refused.Errorf("`%s` is the operator's to run, not a seat's: ask for it with `gitrig question ask`", cmd.CommandPath())
	}
	return nil
}

// withJSON gives a command the --json flag that show obeys.
func (a *app) withJSON(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&a.json, "json", false, "print JSON")
	return cmd
}

// show prints v as JSON under --json, and otherwise lets plain print it.
func (a *app) show(v any, plain func()) error {
	if !a.json {
		plain()
		return nil
	}
	data, err := files.JSON(v)
	if err != nil {
		return err
	}
	_, err = a.stdout.Write(data)
	return err
}

// say prints a line of the result. Nothing in it can steer the terminal.
func (a *app) say(format string, args ...any) {
	_, _ = fmt.Fprintln(a.stdout, text.Safe(fmt.Sprintf(format, args...)))
}

// progress prints a line that is not part of the result.
func (a *app) progress(format string, args ...any) {
	_, _ = fmt.Fprintln(a.stderr, text.Safe(fmt.Sprintf(format, args...)))
}

// step prints one line of progress.
func (a *app) step(line string) { a.progress("%s", line) }

// sayIfDone prints the result of a command unless it failed.
func (a *app) sayIfDone(err error, format string, args ...any) error {
	if err == nil {
		a.say(format, args...)
	}
	return err
}

// table prints aligned rows, one line each. The first is usually the header.
func (a *app) table(rows [][]string) {
	var aligned strings.Builder
	w := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			if i > 0 {
				_, _ = io.WriteString(w, "\t")
			}
			_, _ = io.WriteString(w, text.Line(cell))
		}
		_, _ = io.WriteString(w, "\n")
	}
	_ = w.Flush()
	var out strings.Builder
	for line := range strings.Lines(aligned.String()) {
		out.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	_, _ = io.WriteString(a.stdout, out.String())
}

// exitStatus ends a command with this code and no message: the command has already said all there is.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }
