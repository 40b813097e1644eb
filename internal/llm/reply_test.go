package llm

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"backstay/internal/policy"
	"backstay/internal/testbed"
)

func summary(advice policy.Advice, err error) string {
	if err != nil && advice == (policy.Advice{}) {
		return "error"
	}
	decision := map[bool]string{true: "allow", false: "deny"}[advice.Allow]
	if advice.Risk == nil {
		return decision + string(advice.Class)
	}
	return fmt.Sprint(decision, " ", *advice.Risk, " ", advice.Class)
}

func TestReadAdvice(t *testing.T) {
	const (
		allow = `{"decision":"allow","risk":1,"reversibility":"reversible"}`
		deny  = `{"decision":"deny","risk":1,"reversibility":"reversible"}`
	)
	calls, advise := testbed.ToolReply, testbed.Advise
	with := func(field string) string { return calls("{" + field + "," + allow[1:]) }
	for _, c := range []struct{ name, body, want string }{
		{"allow", advise("allow", 0, "reversible"), "allow 0 reversible"},
		{"deny", advise("deny", 10, "irreversible"), "deny 10 irreversible"},
		{"bare arguments", `{"choices":[{"message":{"tool_calls":[{"function":{"name":"advise","arguments":` + allow + `}}]}}]}`, "allow 1 reversible"},
		{"extra key", with(`"notes":{"decision":"deny"}`), "allow 1 reversible"},
		{"calls that agree", calls(allow, allow), "allow 1 reversible"},

		{"no rating", calls(`{"decision":"allow"}`), "allow"},
		{"null risk", advise("allow", nil, "reversible"), "allow"},
		{"negative risk", advise("allow", -1, "reversible"), "allow"},
		{"risk too high", advise("allow", 11, "reversible"), "allow"},
		{"fractional risk", advise("allow", 3.5, "reversible"), "allow"},
		{"quoted risk", advise("allow", "1", "reversible"), "allow"},
		{"unknown class", advise("allow", 1, "mostly"), "allow"},
		{"two risks", with(`"risk":9`), "allow"},
		{"two classes", with(`"Reversibility":"irreversible"`), "allow"},
		{"calls that differ in risk", calls(allow, strings.Replace(allow, "1", "2", 1)), "allow"},
		{"an unrated call first", calls(`{"decision":"allow"}`, allow), "allow"},
		{"an unrated call last", calls(allow, `{"decision":"allow"}`), "allow"},

		{"two decisions", with(`"decision":"deny"`), "deny 1 reversible"},
		{"a denial among allows", calls(allow, deny, allow), "deny 1 reversible"},
		{"a denial beside a broken call", calls("{", deny), "deny 1 reversible"},

		{"nothing", "", "error"},
		{"no choices", `{"choices":[]}`, "error"},
		{"cut-off body", calls(allow)[:80], "error"},
		{"cut-off arguments", calls(allow[:len(allow)-1]), "error"},
		{"token limit", strings.Replace(calls(allow), `:"tool_calls"`, `:"length"`, 1), "error"},
		{"text after the arguments", calls(allow + deny), "error"},
		{"arguments in a list", calls("[" + allow + "]"), "error"},
		{"an allow beside a broken call", calls(allow, "{"), "error"},
		{"prose", fmt.Sprintf(`{"choices":[{"message":{"content":%q}}]}`, allow), "error"},
		{"wrong tool", strings.Replace(calls(allow), toolName, "bash", 1), "error"},
		{"no decision", calls(`{"risk":1,"reversibility":"reversible"}`), "error"},
		{"unknown decision", advise("approve", 1, "reversible"), "error"},
	} {
		if got := summary(readAdvice([]byte(c.body))); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

// A reply starts sound, gains stray fields, and may then be damaged anywhere.
func TestNoReplySaysMoreThanItsBytes(t *testing.T) {
	sound := []string{`"decision":"allow"`, `"risk":2`, `"reversibility":"reversible"`}
	stray := rapid.SampledFrom([]string{
		`"decision":"deny"`, `"DECISION":"deny"`, `"decision":true`, `"decision":["allow"]`, `"reason":"allow"`,
		`"risk":9`, `"risk":-1`, `"risk":1e999`, `"risk":null`, `"reversibility":"irreversible"`, `"reversibility":{}`,
	})
	call := rapid.Custom(func(t *rapid.T) string {
		fields := slices.Concat(sound[max(0, rapid.IntRange(-9, 3).Draw(t, "dropped")):], rapid.SliceOfN(stray, 0, 2).Draw(t, "stray"))
		return "{" + strings.Join(rapid.Permutation(fields).Draw(t, "order"), ",") + "}"
	})
	rapid.Check(t, func(t *rapid.T) {
		calls := rapid.SliceOfN(call, 0, 3).Draw(t, "calls")
		body := testbed.ToolReply(calls...)
		damaged := rapid.Bool().Draw(t, "damaged")
		if damaged {
			start := rapid.IntRange(0, len(body)).Draw(t, "start")
			body = body[:start] + rapid.String().Draw(t, "noise") + body[rapid.IntRange(start, len(body)).Draw(t, "end"):]
		}
		advice, err := readAdvice([]byte(body))
		rated := advice.Risk != nil
		switch {
		case err != nil && advice != (policy.Advice{}):
			t.Fatalf("%+v comes with %v", advice, err)
		case rated != advice.Class.Valid(), rated && (*advice.Risk < 0 || *advice.Risk > maxRisk):
			t.Fatalf("bad rating: %s", summary(advice, err))
		case advice.Allow && !strings.Contains(body, `\"allow\"`):
			t.Fatalf("nothing allows in %s", body)
		case damaged:
			return
		}
		for _, call := range calls {
			if advice.Allow && (!strings.Contains(call, sound[0]) || strings.Contains(call, "deny")) {
				t.Fatalf("allowed in spite of %s", call)
			}
			if advice.Allow && rated && (strings.Count(call, `"risk"`) != 1 || !strings.Contains(call, fmt.Sprint(`"risk":`, *advice.Risk))) {
				t.Fatalf("risk %d in spite of %s", *advice.Risk, call)
			}
		}
	})
}
