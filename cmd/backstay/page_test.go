//go:build unix

package main

import (
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"backstay/internal/testbed"
)

// startPage returns `backstay ui`, and the address that it prints.
func (s *site) startPage(args ...string) (ui *client, address string) {
	ui = s.apart().start(append([]string{"ui", "--no-open"}, args...)...)
	s.t.Cleanup(func() { _, _ = ui.Process.Kill(), ui.Wait() }) // before its daemon, which it would start again
	return ui, strings.TrimSpace(ui.awaitOutput("\n").Stdout)
}

// A visitor uses the page as a browser with no scripts would.
type visitor struct {
	http.Client
	t    testing.TB
	base string
}

func newVisitor(t testing.TB, address string) *visitor {
	base, _, _ := strings.Cut(address, "/?")
	jar, _ := cookiejar.New(nil) // it never fails
	return &visitor{http.Client{Jar: jar}, t, base}
}

func (s *site) visit(args ...string) *visitor {
	_, address := s.startPage(args...)
	v := newVisitor(s.t, address)
	v.get(address[len(v.base):])
	return v
}

// send wants a status. The headers are pairs of a name and a value.
func (v *visitor) send(status int, request string, form url.Values, headers ...string) reply {
	v.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	r, err := http.NewRequest(method, v.base+path, strings.NewReader(form.Encode()))
	testbed.Check(v.t, err)
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	r.Host = r.Header.Get("Host")
	response, err := v.Do(r)
	testbed.Check(v.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	testbed.Check(v.t, err)
	return reply{v.t, []string{request}, testbed.Result{Stdout: string(body), Stderr: fmt.Sprint(response.Header), Code: response.StatusCode}}.exited(status)
}

func (v *visitor) get(path string) reply {
	v.t.Helper()
	return v.send(http.StatusOK, "GET "+path, nil)
}

// awaitDisk returns the Disk view once it has a text.
func (v *visitor) awaitDisk(text string) (page reply) {
	v.t.Helper()
	testbed.Until(v.t, "the Disk view shows "+text, func() bool { page = v.get("/disk"); return strings.Contains(page.Stdout, text) })
	return page
}

// form returns the first form on a page whose action matches, as a request and its hidden field.
func (r reply) form(action string) (string, url.Values) {
	r.t.Helper()
	pattern := `action="([^"]*` + action + `[^"]*)">\s*<input type="hidden" name="fingerprint" value="(\w+)"`
	found := regexp.MustCompile(pattern).FindStringSubmatch(r.says(pattern).Stdout)
	return "POST " + html.UnescapeString(found[1]), url.Values{"fingerprint": {found[2]}}
}

func (v *visitor) press(status int, page reply, action string) reply {
	v.t.Helper()
	request, form := page.form(action)
	return v.send(status, request, form)
}

func TestThePageLetsInOneBrowserAndNoOtherSite(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	hold := s.hold(dropNamespace)
	_, address := s.startPage()
	owner, stranger := newVisitor(t, address), newVisitor(t, address)
	entrance := "GET " + address[len(owner.base):]
	stranger.send(http.StatusForbidden, "GET /?token=guess", nil)
	stranger.send(http.StatusForbidden, entrance, nil, "Host", "evil.example")
	page := owner.send(http.StatusOK, entrance, nil).says(hold, `Content-Security-Policy:\[default-src 'none'`)
	approve, form := page.form("approve")
	for _, request := range []string{entrance, "GET /", "GET /timeline", "GET /static/page.js", approve} {
		stranger.send(http.StatusForbidden, request, form)
	}
	for _, header := range [][]string{
		{"Host", "evil.example"}, {"Origin", "http://evil.example"}, {"Origin", "http://127.0.0.1:1"}, {"Origin", "null"}, {"Sec-Fetch-Site", "same-site"},
	} {
		owner.send(http.StatusForbidden, approve, form, header...)
	}
	owner.send(http.StatusBadRequest, approve, nil)
	owner.send(http.StatusConflict, approve, url.Values{"fingerprint": {"0123"}}).says("not what you were shown")
	s.show(hold).has("state", "pending")
	owner.send(http.StatusOK, approve, form, "Origin", owner.base).says("Approved for one run")
	s.show(hold).has("state", "armed")
	owner.send(http.StatusConflict, approve, form).says(">" + hold + " is already")
}

func TestThePageHasOnlyTheAuthorityOfItsBearer(t *testing.T) {
	t.Parallel()
	s := newBroker(t)
	s.exits(0, "access", "request", "restart the app", "--command", restartApp)
	caller, operator := s.visit(), s.operator().visit()
	approve, form := caller.get("/").says("restart the app", restartApp).form("approve")
	form.Set("for", "900")
	caller.send(http.StatusForbidden, approve, form).says("only your own requests")
	operator.send(http.StatusOK, approve, form).says("Granted", "Nothing needs you")
	s.exits(0, "access", "list", "--json").has("requests.0.state", "active")

	s.stop(syscall.SIGTERM)
	operator.send(http.StatusBadGateway, "GET /", nil).says("not answering")
	operator.get("/timeline")
}

func TestThePageMasksSecretsAndShowsWhatWouldHide(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	hold := s.hold("API_TOKEN=hunter2hunter2 " + dropNamespace + " # \u202eevil\x1b[2K\u200b")
	s.exits(0, "approval", "note", hold, "<b>trust me</b>\r")
	v := s.visit()
	page := v.get("/").says(`\\u202eevil\\x1b\[2K\\u200b`, "&lt;b&gt;trust me")
	if strings.Contains(page.Stdout, "hunter2") || strings.ContainsAny(page.Stdout, "\u202e\x1b\u200b") {
		page.fail("it shows a secret or a control character")
	}
	v.get("/?reveal=" + hold).says("hunter2hunter2")
	v.press(http.StatusOK, page, "deny").says("Nothing needs you", "denied")
}

func TestThePageFindsABrokerByARelativePath(t *testing.T) {
	t.Parallel()
	s := newBroker(t)
	socket, err := filepath.Rel(s.Path("."), s.socket())
	testbed.Check(t, err)
	s.operator().visit("--socket", socket).get("/").says("Nothing needs you")
}

func TestThePageShowsSmallChangesBesideALargeOne(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Write("a-large", strings.Repeat("a line of a long file\n", 20_000))
	s.Write("b-small", "worth seeing\n")
	s.exits(0, "run", "--", "rm", "a-large", "b-small")
	s.visit().get("/timeline/c-1").says("Show its content", "-worth seeing")
}

func TestThePageReachesEveryChange(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Must("sh", "-c", "mkdir data; cd data; seq 1000 2100 | xargs touch")
	s.exits(0, "run", "--", "rm", "-r", "data")
	v := s.visit()
	v.get("/timeline/c-1").says(">1998<", `skip=1000">Next, of 102 more`)
	v.get("/timeline/c-1?skip=1000").says(">1999<", ">2100<")
	v.send(http.StatusBadRequest, "GET /timeline/c-1/undo?chosen=", nil).says("No file is chosen")
}

func TestThePageUndoesAFileOrARunOnlyAsItWasShown(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const odd = "caf\u00e9 &\n#1"
	s.Write(odd, "odd")
	s.Write("notes", "first\n")
	s.exits(0, "run", "-c", "rm caf*; echo second >notes")
	s.exits(0, "run", "-c", "touch later")
	v := s.visit()
	link := regexp.MustCompile(`href="([^"]*undo\?path=[^"]*caf[^"]*)"`).FindStringSubmatch(v.get("/timeline/c-1").says("-first", `&#43;second`).Stdout)
	v.press(http.StatusOK, v.get(html.UnescapeString(link[1])), "undo").says("Took back 1 change")
	if s.Read(odd) != "odd" || s.Read("notes") != "second\n" {
		t.Fatal("it did not take back the one file")
	}

	forced := v.get("/timeline/c-1/undo?rewind=true&force=true")
	s.Write("notes", "work that the plan did not show")
	v.press(http.StatusConflict, forced, "undo").says("Nothing was undone")
	v.get("/timeline/c-1/undo?rewind=true").says("changed again since", `Include the \d left`)
	v.press(http.StatusOK, v.get("/timeline/c-1/undo?rewind=true&force=true"), "undo").says("Took back 2 changes")
	if s.Exists("later") || s.Read("notes") != "first\n" {
		t.Fatal("it did not take back the run")
	}
	v.send(http.StatusNotFound, "GET /timeline/c-99", nil)
}

func TestThePageCleansOnlyWhatWasShown(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	model := testbed.NewEvaluator(t, func(string) (int, string) {
		return http.StatusOK, testbed.ToolReply(`{"picks": [{"alias": "r1", "action_id": "delete-path", "reason": "<i>long idle</i>"}]}`)
	})
	target := builtCrate(s.Home, "~/code/app", 2020)
	s.Write("~/code/app/Cargo.toml", "[package] # not committed")
	v := s.with("BACKSTAY_LLM_URL="+model.URL, "BACKSTAY_LLM_MODEL=mock").visit(s.Path("~/code"))
	v.awaitDisk("Clean anyway").says("uncommitted changes")
	asking := "/disk/clean?path=" + url.QueryEscape(target)
	stale := v.get(asking).says("uncommitted changes")
	v.send(http.StatusOK, "POST /disk/plan", nil)
	v.awaitDisk("&lt;i&gt;long idle")

	s.Write(target+"/debug/tool", "built again")
	v.press(http.StatusConflict, stale, "clean").says("Nothing was deleted")
	if !s.Exists(target) {
		t.Fatal("a stale page deleted it")
	}
	v.awaitDisk("Look again")
	v.press(http.StatusOK, v.get(asking), "clean").says("Freed", "No build output")
	s.exits(0, "disk", "status", "--json").has("recent.0.path", target, "recent.0.by", "ui")
}

func TestEveryLostFileIsListedBeforeACleanup(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	target := builtCrate(s.Home, "~/code/app", 2020)
	own := []string{"a.txt", "b.txt", "c.txt", "notes/d.txt", "notes/e.txt"}
	for _, name := range own {
		s.Write(target+"/"+name, "the only copy")
	}
	s.exits(0, "disk", "explain", target).says(own...)
	v := s.visit(s.Path("~/code"))
	list := v.awaitDisk("Clean anyway").Stdout
	if strings.Contains(list, `action="/disk/clean`) {
		t.Error("one click on the list would delete it")
	}
	link := regexp.MustCompile(`href="(/disk/clean[^"]*)"`).FindStringSubmatch(list)[1]
	asking := v.get(html.UnescapeString(link)).says(own...).says("This is permanent", "brings back 5 files")
	if after := v.press(http.StatusOK, asking, "clean").says("Freed", "gone for good"); strings.Contains(after.Stdout, "comes back with") || s.Exists(target) {
		t.Error("it is still there, or is said to come back")
	}
	s.exits(0, "disk", "status").says("gone for good")
}

func TestThePageKeepsADaemon(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	v := s.visit()
	testbed.Check(t, syscall.Kill(s.timers()[0], syscall.SIGKILL))
	testbed.Until(t, "another daemon serves", func() bool { return len(s.timers()) == 2 })
	v.get("/timeline").says("Nothing is recorded yet")
}
