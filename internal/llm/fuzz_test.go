package llm

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func FuzzNoCallOutvotesADenial(f *testing.F) {
	for _, seed := range []string{`{"decision": "allow", "risk": 1, "reversibility": "reversible"}`, `{"Decision": "deny", "decision": "allow"}`, `{"picks": [{"alias": "r1"}]}`} {
		f.Add(seed)
	}
	reply := func(arguments ...string) []byte {
		var calls []string
		for _, each := range arguments {
			quoted, _ := json.Marshal(each) // strings always marshal
			calls = append(calls, fmt.Sprintf(`{"function": {"name": %q, "arguments": %s}}`, toolName, quoted))
		}
		return fmt.Appendf(nil, `{"choices": [{"message": {"tool_calls": [%s]}}]}`, strings.Join(calls, ","))
	}
	f.Fuzz(func(t *testing.T, text string) {
		if advice, err := readAdvice(reply(text, `{"decision": "deny"}`)); err != nil || advice.Allow {
			t.Errorf("beside a denial it gave %+v, %v", advice, err)
		}
		for _, body := range [][]byte{reply(text), []byte(text)} {
			advice, err := readAdvice(body)
			if advice.Allow && (err != nil || !strings.Contains(text, "allow") && !strings.Contains(text, `\u`)) || (advice.Risk == nil) != (advice.Class == "") {
				t.Errorf("it gave %+v, %v", advice, err)
			}
			if picks, err := readPicks(body); err != nil && picks != nil {
				t.Errorf("a flawed reply gave %v", picks)
			}
		}
	})
}
