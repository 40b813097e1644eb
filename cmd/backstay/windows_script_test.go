package main

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestTheWindowsOperatorScriptUsesRealCommandsAndFlags(t *testing.T) {
	t.Parallel()
	script, err := os.ReadFile("../../packaging/windows/backstay-operator.ps1")
	if err != nil {
		t.Fatal(err)
	}
	helps, actions := allHelp(t), regexp.MustCompile(`(?m)^ +\w+ += '([a-z ]+)', '(.*)'`).FindAllStringSubmatch(string(script), -1)
	if len(actions) == 0 {
		t.Fatal("the script has no table of actions")
	}
	for _, action := range actions {
		for name := range strings.FieldsSeq("Socket Json " + strings.TrimPrefix(action[2], "Reference")) {
			if flag := "--" + strings.ToLower(name) + " "; !strings.Contains(helps["backstay "+action[1]], flag) {
				t.Errorf("backstay %s has no %s", action[1], flag)
			}
		}
	}
}
