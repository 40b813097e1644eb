// Manual writes backstay's man pages and shell completions below a folder:
//
//	go run ./packaging/manual DIR
//
// It is a program of its own to keep a Markdown renderer out of every hook's start-up.
package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"backstay/internal/cli"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: manual DIR")
	}
	if err := writeAll(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func writeAll(dir string) error {
	root := cli.Commands()
	return errors.Join(
		writeFile(dir, "completions/backstay.bash", func(w io.Writer) error { return root.GenBashCompletionV2(w, true) }),
		writeFile(dir, "completions/backstay.fish", func(w io.Writer) error { return root.GenFishCompletion(w, true) }),
		writeFile(dir, "completions/backstay.ps1", root.GenPowerShellCompletionWithDesc),
		writeFile(dir, "completions/_backstay", root.GenZshCompletion),
		writePages(dir, root),
	)
}

// writePages writes the page of a command, and of each below it that is not hidden.
func writePages(dir string, cmd *cobra.Command) error {
	err := writeFile(dir, "man/"+strings.ReplaceAll(cmd.CommandPath(), " ", "-")+".1.gz", func(w io.Writer) error {
		roff, err := page(cmd)
		packed := gzip.NewWriter(w)
		_, _ = io.WriteString(packed, roff) // Close reports it
		return errors.Join(err, packed.Close())
	})
	for _, below := range cmd.Commands() {
		if below.IsAvailableCommand() {
			err = errors.Join(err, writePages(dir, below))
		}
	}
	return err
}

// page returns a command's help as roff. It rewrites that help on the way.
func page(cmd *cobra.Command) (string, error) {
	paragraphs := strings.Split(cmd.Long, "\n\n")
	for i, paragraph := range paragraphs {
		if paragraphs[i] = literal(paragraph); strings.HasPrefix(paragraph, " ") {
			paragraphs[i] = "```\n" + paragraph + "\n```"
		}
	}
	cmd.Long, cmd.DisableAutoGenTag = strings.Join(paragraphs, "\n\n"), true
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) { flag.Usage = literal(flag.Usage) })
	var roff strings.Builder
	err := doc.GenMan(cmd, &doc.GenManHeader{Source: "Backstay", Manual: "Backstay Manual"}, &roff)
	// The library sets a flag's help off with a tab, which man runs into the same line.
	return regexp.MustCompile(`(?m)^(?:\.PP\n)?(\\fB-.*)\n\t`).ReplaceAllString(roff.String(), ".TP\n$1\n"), err
}

// literal keeps help from being read as Markdown, but for what it has in backquotes.
func literal(help string) string {
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "_", `\_`, "<", `\<`, "[", `\[`, "~", `\~`)
	parts := strings.Split(help, "`")
	for i := 0; i < len(parts); i += 2 {
		parts[i] = escape.Replace(parts[i])
	}
	return strings.Join(parts, "`")
}

func writeFile(dir, name string, render func(io.Writer) error) error {
	var content bytes.Buffer
	path := filepath.Join(dir, name)
	if err := errors.Join(render(&content), os.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
		return err
	}
	return os.WriteFile(path, content.Bytes(), 0o644)
}
