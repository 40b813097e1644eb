package main

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"backstay/internal/cli"
	"backstay/internal/testbed"
)

func TestNoHelpIsLostOnTheWayToAManPage(t *testing.T) {
	dir := t.TempDir()
	testbed.Check(t, writeAll(dir))
	markup := regexp.MustCompile(`(?m)^\.[A-Z]+$|\\f[BIRP]|\\&|[\\\s` + "`]")
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		file, err := os.Open(filepath.Join(dir, "man", strings.ReplaceAll(cmd.CommandPath(), " ", "-")+".1.gz"))
		testbed.Check(t, err)
		defer file.Close()
		unpacked, err := gzip.NewReader(file)
		testbed.Check(t, err)
		roff, err := io.ReadAll(unpacked)
		testbed.Check(t, err)

		help := strings.Split(cmd.Use+"\n"+cmd.Long+"\n"+cmd.Example, "\n")
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			if !flag.Hidden {
				help = append(help, flag.Usage)
			}
		})
		shown := markup.ReplaceAllString(string(roff), "")
		for _, line := range help {
			if !strings.Contains(shown, markup.ReplaceAllString(line, "")) {
				t.Errorf("the page of %s lacks %q", cmd.CommandPath(), line)
			}
		}
		for _, below := range cmd.Commands() {
			if below.IsAvailableCommand() {
				visit(below)
			}
		}
	}
	visit(cli.Commands())
}
