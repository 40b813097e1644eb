//go:build unix

package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"backstay/internal/testbed"
)

const mib = 1 << 20

// A limit is input at or past a stated limit, or of a kind that explodes.
type limit struct {
	name string
	// try sends it, checks the answer, and returns the processes that gave that.
	try func(*site) []*os.ProcessState
}

// A lazyText is made when it is needed. This process must stay small, as Linux counts its peak in that of each child.
type lazyText func() string

func plain(s string) lazyText { return func() string { return s } }

// filled repeats unit between start and end as often as fits in size bytes. A § in it counts the repeats.
func filled(size int, start, unit, end string) lazyText {
	return func() string {
		var b strings.Builder
		b.WriteString(start)
		for i := 0; ; i++ {
			next := strings.ReplaceAll(unit, "§", strconv.Itoa(i))
			if b.Len()+len(next)+len(end) > size {
				return b.String() + end
			}
			b.WriteString(next)
		}
	}
}

func times(count int, start, unit, end string) lazyText {
	return filled(len(start)+count*len(unit)+len(end), start, unit, end)
}

func nested(depth int, open, shut string) lazyText {
	return func() string { return strings.Repeat(open, depth) + "ls" + strings.Repeat(shut, depth) }
}

// files are those of the project, or with ~ of the home.
type files map[string]lazyText

// hooked sends an event to the hook. The answer is a pattern for the decision, a colon and the reason.
func hooked(event func(dir string) io.Reader, answer string, all ...files) func(*site) []*os.ProcessState {
	return func(s *site) []*os.ProcessState {
		for _, set := range all {
			for name, content := range set {
				s.Write(name, content())
			}
		}
		cmd := s.command("hook", "claude")
		cmd.Stdin = event(s.Project)
		r := reply{s.t, cmd.Args[1:], testbed.Run(s.t, cmd)}.exited(0)
		if len(r.Stdout) > 64<<10 {
			r.fail("its answer has %d bytes", len(r.Stdout))
		}
		decision, reason := decisionIn(r.Stdout)
		r.Stdout = decision + ": " + reason
		r.says("(?s)^(" + answer + ")")
		return []*os.ProcessState{cmd.ProcessState}
	}
}

func shellLine(command lazyText, answer string, all ...files) func(*site) []*os.ProcessState {
	return hooked(func(dir string) io.Reader {
		return strings.NewReader(claudeEvent("before", dir, "call", "Bash", command()))
	}, answer, all...)
}

// toolCall sends a call of a tool, whose input repeats unit until the event has nearly size bytes.
func toolCall(size int, tool, start, unit, end, answer string) func(*site) []*os.ProcessState {
	return hooked(func(dir string) io.Reader {
		parts := []io.Reader{strings.NewReader(fmt.Sprintf(`{"hook_event_name":"PreToolUse","tool_use_id":"1","cwd":%q,"tool_name":%q,"tool_input":%s`, dir, tool, start))}
		chunk := filled(64<<10, "", unit, "")()
		for range (size - 1024) / len(chunk) {
			parts = append(parts, strings.NewReader(chunk))
		}
		return io.MultiReader(append(parts, strings.NewReader(end+"}"))...)
	}, answer)
}

// ran runs backstay with an input, through a broker.
func ran(stdin lazyText, code int, answer string, args ...string) func(*site) []*os.ProcessState {
	return func(s *site) []*os.ProcessState {
		s.serve("--same-user", "--config", s.Write("~/broker.yaml", "rules: [allow: head *]"))
		cmd := s.command(args...)
		cmd.Stdin = strings.NewReader(stdin())
		reply{s.t, args, testbed.Run(s.t, cmd)}.exited(code).says(answer)
		s.stop(os.Interrupt)
		return []*os.ProcessState{cmd.ProcessState, s.broker.ProcessState}
	}
}

// posted sends a line to a broker's API.
func posted(command lazyText, status int, answer string) func(*site) []*os.ProcessState {
	return func(s *site) []*os.ProcessState {
		s.serve("--same-user")
		s.wantAnswer("POST /v1/run", fmt.Sprintf(`{"dir": %q, "line": %q}`, s.Project, command()), status, answer)
		s.stop(os.Interrupt)
		return []*os.ProcessState{s.broker.ProcessState}
	}
}

// proxied sends a body to an endpoint.
func proxied(request string, body lazyText, status int) func(*site) []*os.ProcessState {
	return func(s *site) []*os.ProcessState {
		endpointIn(s, "shop", shopConfig).send(request, io.MultiReader(strings.NewReader(body()))).exited(status)
		s.stop(os.Interrupt)
		return []*os.ProcessState{s.broker.ProcessState}
	}
}

// laughs returns definitions of which each uses the one before it many times: % is its number, and § that of the other.
func laughs(start, definition, end string) lazyText {
	return func() string {
		for i := range 30 {
			start += strings.NewReplacer("%", fmt.Sprint(i+1), "§", fmt.Sprint(i)).Replace(definition)
		}
		return start + end
	}
}

const (
	passes     = "silent"
	tooLong    = "ask: .*1 MiB"
	tooDeep    = "ask: .*(nest|deep)"
	tooComplex = "ask: .*split it up"
	userConfig = "~/.config/backstay/config.yaml"
)

func limits() []limit {
	wide := files{}
	for i := range 60 {
		wide[fmt.Sprint("wide/", i, "/", strings.Repeat("a", 200))] = plain("")
	}
	return []limit{
		{"line/at", shellLine(filled(mib, "echo ", "a", ""), passes)},
		{"line/past", shellLine(filled(mib+1, "echo ", "a", ""), tooLong)},
		{"line/words-read", shellLine(filled(mib, "cat", " f§", ""), tooComplex)},
		{"line/words-deleted", shellLine(filled(mib, "rm -f", " f§", ""), tooComplex)},
		{"line/words-made", shellLine(filled(mib, "touch", " f§", ""), tooComplex)},
		{"line/words-unknown", shellLine(filled(mib, "house", " ../f§", ""), tooComplex)},
		{"line/most-files", shellLine(filled(180_000, "rm -f", " f§", ""), passes)},
		{"line/one-letter-words", shellLine(filled(mib, "echo", " a", ""), tooComplex)},
		{"line/path", shellLine(filled(mib, "rm ", "a/", "a"), tooComplex)},
		{"line/here-document", shellLine(filled(mib, "cat >notes <<EOF\n", "token=x§\n", "EOF"), passes)},
		{"line/credentials", shellLine(filled(mib, "house", " mysql -p§ token:", ""), tooComplex)},
		{"line/variables", shellLine(filled(mib, "", "v§=x;", ""), tooComplex)},
		{"line/branches", shellLine(filled(mib, "", "if house; then v§=x; fi;", ""), tooComplex)},
		{"line/redirections", shellLine(filled(mib, "echo", " >f§", ""), tooComplex)},
		{"line/moves", shellLine(filled(mib, "", "mv notes f§;", ""), tooComplex)},
		{"line/git", shellLine(filled(mib, "", "git checkout b§;", ""), tooComplex)},
		{"line/git-paths", shellLine(filled(mib, "git checkout --", " f§", ""), tooComplex)},
		{"line/find", shellLine(filled(mib, "find . -name a", " -o -name f§", " -delete"), passes)},
		{"line/held", shellLine(filled(mib, "", "kubectl delete ns n§;", ""), "ask")},
		{"line/python", shellLine(filled(mib, `python3 -c "`, "os.remove('f§');", `"`), tooComplex)},
		{"line/sql", shellLine(filled(mib, `psql -c "`, "drop table t§;", `"`), tooComplex)},
		{"line/sed", shellLine(filled(mib, `sed -i '`, "s/a/b/w f§\n", `' notes`), tooComplex)},
		{"line/awk", shellLine(filled(mib, `awk '`, "{ print $§ }", `' notes`), passes)},
		{"value/at", shellLine(times(20, "a=x;", "a=$a$a;", ""), passes)},
		{"value/past", shellLine(times(21, "a=x;", "a=$a$a;", ""), tooLong)},
		{"value/printf", shellLine(plain("printf %999999999s x | sh"), "")},
		{"script/at", shellLine(plain("sh job"), passes, files{"job": filled(mib, "", "echo §\n", "")})},
		{"script/past", shellLine(plain("sh job"), passes, files{"job": filled(2*mib, "", "echo §\n", "")})},
		{"nesting/at", shellLine(nested(60, "{ ", "; }"), passes)},
		{"nesting/past", shellLine(nested(64, "{ ", "; }"), tooDeep)},
		{"nesting/substitutions", shellLine(nested(1000, "echo $(", ")"), tooDeep)},
		{"nesting/subshells", shellLine(nested(250_000, "( ", " )"), tooDeep)},
		{"nesting/arithmetic", shellLine(func() string { return "echo $((" + nested(500_000, "(", ")")() + "))" }, tooDeep)},
		{"nesting/sum", shellLine(filled(mib, "echo $((1", "+1", "))"), tooComplex)},
		{"nesting/evals", shellLine(nested(1000, "eval ", ""), tooDeep)},
		{"nesting/wrappers", shellLine(filled(mib, "", "env ", "ls"), tooComplex)},
		{"chain/at", shellLine(times(1999, "", "ls && ", "ls"), passes)},
		{"chain/past", shellLine(times(2001, "", "ls && ", "ls"), tooComplex)},
		{"commands/at", shellLine(times(99_000, "", "ls;", ""), passes)},
		{"commands/past", shellLine(times(100_001, "", "ls;", ""), tooComplex)},
		{"braces/at", shellLine(plain("rm -f f{1..16384}"), passes)},
		{"braces/past", shellLine(plain("rm -f f{1..16385}"), tooComplex)},
		{"braces/product", shellLine(times(60, "rm ", "{a,b}", ""), tooComplex)},
		{"braces/range", shellLine(plain("echo {1..999999999999}"), tooComplex)},
		{"braces/many", shellLine(filled(mib, "echo", " {1..16384}", ""), tooComplex)},
		{"braces/long", shellLine(filled(mib, "echo {1..16384}", "a", ""), tooComplex+"|"+tooLong)},
		{"braces/open", shellLine(filled(mib, "echo ", "{a,", ""), tooComplex)},
		{"glob/product", shellLine(times(12, "rm -r wide/", "*/../", "*"), passes, wide)},
		{"glob/backtracking", shellLine(times(100, "rm wide/*/", "*a", "b"), passes, wide)},
		{"glob/many", shellLine(filled(mib, "ls", " wide/*/*§", ""), tooComplex, wide)},
		{"glob/long", shellLine(filled(mib, "rm wide/*/", "[ab]*", ""), tooComplex, wide)},
		{"glob/from-a-value", shellLine(times(17, "a='[ab]*';", "a=$a$a;", "rm wide/$a"), tooComplex, wide)},
		{"glob/in-a-value", shellLine(times(16, "a=x;", "a=$a$a;", "rm ${a//*x*y/z} ${a%%*x*y*} ${a#*y}"), "")},
		{"itself/function", shellLine(plain("f() { f; f; }; f"), tooDeep)},
		{"itself/script", shellLine(plain("sh job"), passes, files{"job": plain("sh job; sh job")})},
		{"itself/long-script", shellLine(plain("sh job"), passes, files{"job": filled(mib, "sh job\n", "echo §\n", "")})},
		{"itself/scripts-in-a-loop", shellLine(plain("for i in {1..9999}; do sh job; done"), tooComplex, files{"job": filled(mib, "exit\n", "echo §\n", "")})},
		{"itself/npm", shellLine(plain("npm run a"), passes, files{"package.json": plain(`{"scripts": {"a": "npm run a; npm run a"}}`)})},
		{"itself/make", shellLine(plain("make"), passes, files{"Makefile": plain("include Makefile Makefile\nA = $(A)$(A)\na: a\n\t$(MAKE) $(A); make")})},
		{"itself/just", shellLine(plain("just a"), passes, files{"justfile": plain("a: a\n  just a; just a")})},
		{"laughs/functions", shellLine(laughs("f0() { ls; };", "f%() { f§; f§; };", "f30"), tooComplex)},
		{"laughs/make", shellLine(plain("make"), passes, files{"Makefile": laughs("v0 = x\n", "v% = $(v§) $(v§)\n", "a:\n\trm $(v30)")})},
		{"laughs/python", shellLine(laughs(`python3 -c "v0 = 'x';`, "v% = v§ + v§;", `open(v30, 'w')"`), "")},
		{"laughs/task", shellLine(plain("task a"), passes, files{"Taskfile.yml": laughs("v0: &v0 [ls]\n", "v%: &v% [*v§, *v§]\n", "tasks: {a: {cmds: *v30}}")})},
		{"laughs/rules", shellLine(plain("ls"), "ask: .*aliases", files{".backstay.yaml": laughs("v0: &v0 [ls]\n", "v%: &v% [*v§, *v§]\n", "")})},
		{"event/at", toolCall(64*mib, "Write", `{"file_path":"notes","content":"`, `a line\n`, `"}`, passes)},
		{"event/past", toolCall(65*mib, "Write", `{"file_path":"notes","content":"`, "a", `"}`, "ask: .*64 MiB")},
		{"event/line", toolCall(64*mib, "Bash", `{"command":"`, `token=1\n`, `"}`, tooLong)},
		{"event/keys", toolCall(64*mib, "Bash", `{`, `"k§":1,`, `"command":"ls"}`, tooComplex)},
		{"event/edits", toolCall(64*mib, "MultiEdit", `{"file_path":"notes","edits":[`, `{},`, `{}]}`, tooComplex)},
		{"event/edit", toolCall(64*mib, "Edit", `{"file_path":"notes","old_string":"a","new_string":"`, `a line\n`, `"}`, passes)},
		{"event/path", toolCall(64*mib, "Write", `{"content":"","file_path":"`, "a/", `"}`, "ask: .*4096 bytes")},
		{"event/list", toolCall(64*mib, "Bash", `{"command":[`, `"a",`, `"a"]}`, "ask")},
		{"event/nesting", toolCall(64*mib, "Bash", "", "[", "", "ask: .*malformed")},
		{"config/at", shellLine(plain("rm notes"), passes, files{userConfig: filled(mib, "rules:\n", "- deny: house burn the room that is numbered §\n", "")})},
		{"config/dense", shellLine(plain("rm notes"), "ask: .*make it smaller", files{userConfig: filled(mib, "rules:\n- deny: [", "a,", "a]")})},
		{"config/items", shellLine(plain("rm notes"), passes, files{userConfig: times(99_000, "rules:\n- deny: [", "a,", "a]")})},
		{"config/past", shellLine(plain("ls"), tooLong, files{userConfig: filled(mib+1, "", "#", "")})},
		{"project/at", shellLine(plain("rm notes"), passes, files{".backstay.yaml": filled(64<<10, "rules:\n", "- {deny: any, paths: '**/*a*§'}\n", "")})},
		{"project/braces", shellLine(plain("ls"), "ask: .*plain words", files{".backstay.yaml": filled(64<<10, "rules:\n- deny: a ", "{a,", "")})},
		{"project/past", shellLine(plain("ls"), "ask: .*64 KiB", files{".backstay.yaml": filled(64<<10+1, "", "#", "")})},
		{"project/by-commands", shellLine(times(50_000, "", "ls a;", ""), "ask: .*may match the rule", files{".backstay.yaml": filled(64<<10, "rules:\n", "- deny: ls *a*§\n", "")})},
		{"request/at", posted(filled(mib-1024, "", "house token=§;", ""), http.StatusOK, `"outcome"`)},
		{"request/past", posted(filled(mib, "", "a", ""), http.StatusTooManyRequests, "1 MiB")},
		{"input/at", ran(filled(mib, "", "drop table token§;", ""), 127, "HELD", "run", "psql")},
		{"input/past", ran(filled(8*mib, "", "drop table t§;", ""), 126, "over 1 MiB", "run", "psql")},
		{"output/past", ran(plain(""), 0, "truncated", "run", "--json", "--", "head", "-c", "8000000", "/dev/zero")},
		{"body/at", proxied("POST /search", filled(16*mib, "", "        ", ""), http.StatusCreated)},
		{"body/past", proxied("POST /search", filled(16*mib+8, "", "        ", ""), http.StatusRequestEntityTooLarge)},
		{"body/keys", proxied("PATCH /things/1", filled(16*mib, "{", `"k§":1,`, `"k":1}`), http.StatusLocked)},
		{"body/text", proxied("PATCH /things/1", filled(15*mib, `{"title":"`, "a line, ", `"}`), http.StatusOK)},
		{"body/items", proxied("PATCH /things/1", filled(16*mib, `{"title":[`, "{},{},{},", "{}]}"), http.StatusLocked)},
	}
}

func (l limit) run(t testing.TB) []*os.ProcessState {
	s := newSite(t)
	s.Write("notes", "notes")
	s.Must("git", "init", "-q")
	return l.try(s)
}

func TestInputAtOrPastALimitGetsItsAnswer(t *testing.T) {
	t.Parallel()
	for _, l := range limits() {
		t.Run(l.name, func(t *testing.T) { l.run(t) })
	}
}

// BenchmarkLimits reports what the costliest try at each limit took. The aim is 1 s and 256 MB.
func BenchmarkLimits(b *testing.B) {
	for _, l := range limits() {
		b.Run(l.name, func(b *testing.B) {
			var longest time.Duration
			var peak int64
			for b.Loop() {
				var spent time.Duration
				for _, process := range l.run(b) {
					spent += process.UserTime() + process.SystemTime()
					peak = max(peak, int64(process.SysUsage().(*syscall.Rusage).Maxrss)) //nolint:unconvert // its size differs between systems
				}
				longest = max(longest, spent)
			}
			if runtime.GOOS != "darwin" { // the others count in KiB
				peak *= 1024
			}
			b.ReportMetric(float64(longest.Milliseconds()), "cpu-ms")
			b.ReportMetric(float64(peak/1e6), "peak-MB")
			b.ReportMetric(0, "ns/op") // most of that is setting up
		})
	}
}
