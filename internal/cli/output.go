package cli

// The rules for output:
//
//   - Results go to stdout, and messages to stderr, prefixed with "backstay:".
//   - With --json, stdout gets exactly one object, even after a failure.
//   - Every string that is formatted in is made visible, so a file's name can't drive the terminal.
//   - Colour is used only on a terminal, and not if NO_COLOR is set.

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"backstay/internal/text"
)

type output struct {
	stdout, stderr *os.File
	json           bool
	reported       bool
}

// reports gives a command the --json flag.
func (o *output) reports(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&o.json, "json", false, "print one JSON object")
	return cmd
}

// report prints the result as JSON if that was asked for, and otherwise calls human.
func (o *output) report(result any, human func()) error {
	if !o.json {
		human()
		return nil
	}
	o.reported = true
	encoder := json.NewEncoder(o.stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}

// line prints one line of a result.
func (o *output) line(format string, args ...any) { writeLine(o.stdout, format, args) }

// say prints a message.
func (o *output) say(format string, args ...any) { writeLine(o.stderr, "backstay: "+format, args) }

func (o *output) fail(err error) {
	o.say("%s", verbatim(strings.TrimSpace(text.Lines(err.Error()))))
	if o.json && !o.reported {
		_ = o.report(map[string]string{"error": err.Error()}, nil) // it has been said on stderr
	}
}

// verbatim is text that is already safe to show.
type verbatim string

// A tint is an ANSI colour.
type tint string

const (
	bold   tint = "1"
	faint  tint = "2"
	red    tint = "31"
	green  tint = "32"
	yellow tint = "33"
)

// tinted is text to be shown in a colour, where colour is wanted.
type tinted struct {
	tint tint
	text any
}

func (t tint) of(text any) tinted { return tinted{t, text} }

func writeLine(file *os.File, format string, args []any) {
	shown := make([]any, len(args))
	for i, arg := range args {
		shown[i] = show(file, arg)
	}
	fmt.Fprintln(file, strings.TrimRight(fmt.Sprintf(format, shown...), " "))
}

func show(file *os.File, arg any) any {
	switch arg := arg.(type) {
	case verbatim, int, int64:
		return arg
	case tinted:
		shown := fmt.Sprint(show(file, arg.text))
		if shown == "" || arg.tint == "" || os.Getenv("NO_COLOR") != "" || os.Getenv("TERM") == "dumb" || !isTerminal(file) {
			return shown
		}
		return "\x1b[" + string(arg.tint) + "m" + shown + "\x1b[0m"
	}
	return text.Visible(fmt.Sprint(arg))
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// confirm asks a question, unless --yes has answered it. With nobody to ask, the answer is no.
func (o *output) confirm(yes bool, question string) error {
	if yes {
		return nil
	}
	if !isTerminal(os.Stdin) {
		return errors.New("nothing was changed, as there is no terminal to ask on; add --yes to go ahead")
	}
	fmt.Fprintf(o.stderr, "%s [y/N] ", question)
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no answer is a no
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
		o.say("nothing was changed")
		return exit(exitIncomplete)
	}
	return nil
}

// patch prints a unified diff.
func (o *output) patch(diff string) {
	for line := range strings.Lines(diff) {
		var colour tint
		switch {
		case strings.HasPrefix(line, "+++ "), strings.HasPrefix(line, "--- "):
			colour = bold
		case line[0] == '+':
			colour = green
		case line[0] == '-':
			colour = red
		case line[0] == '@':
			colour = faint
		}
		fmt.Fprintln(o.stdout, show(o.stdout, colour.of(verbatim(text.Lines(strings.TrimSuffix(line, "\n"))))))
	}
}

// list keeps an empty slice from being null in JSON.
func list[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}
