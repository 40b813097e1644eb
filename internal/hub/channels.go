package hub

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"backstay/internal/config"
	"backstay/internal/hub/hubapi"
	"backstay/internal/hub/store"
	"backstay/internal/queue"
	"backstay/internal/text"
)

const sendTimeout = 10 * time.Second

// A message tells a person of one request. It is also the JSON that a webhook gets. Its link shows the request, and decides nothing.
type message struct {
	Event   string `json:"event"`
	Machine string `json:"machine"`
	Handle  string `json:"handle"`
	Title   string `json:"title"`
	// These three are the requester's words, each on one short line.
	Command string `json:"command"`
	Asker   string `json:"asker"`
	Why     string `json:"why,omitempty"`
	URL     string `json:"url"`
}

// headline returns a title, with a place for the machine's name, for each state that needs a person.
func headline(s hubapi.Summary) string {
	return map[string]string{
		"hold pending":               "A command is held on %s",
		"grant pending":              "A grant is asked for on %s",
		"provisional armed":          "A change on %s rolls back unless it is confirmed",
		"provisional needs_operator": "A change on %s will not roll back by itself",
		"provisional revert_failed":  "A rollback failed on %s",
	}[string(s.Kind)+" "+s.State]
}

func (h *hub) messageOf(r store.Request) message {
	s := r.Summary()
	why := s.Detail
	for _, reason := range s.Reasons {
		if reason.Route >= s.Route {
			why = cmp.Or(why, reason.Loss, reason.Message)
		}
	}
	line := func(words string) string { return text.Visible(text.FirstLine(words)) }
	return message{
		Event: string(s.Kind) + "." + s.State, Machine: r.Machine, Handle: s.Handle, Title: fmt.Sprintf(headline(s), r.Machine),
		Command: line(s.Command), Asker: line(s.Asker()), Why: line(why), URL: h.URL + "/requests/" + queue.Origin{Machine: r.Machine}.Qualify(s.Handle),
	}
}

func (m message) body() string {
	return strings.TrimSpace(m.Command + "\nasked by " + m.Asker + "\n" + m.Why)
}

// forSlack keeps the requester's words in plain text, where they can't mention anyone or pose as a link.
func (m message) forSlack() any {
	type object = map[string]any
	escape := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	return object{"text": m.Title, "unfurl_links": false, "blocks": []object{
		{"type": "section", "text": object{"type": "plain_text", "emoji": false, "text": escape.Replace(m.Title + "\n" + m.body())}},
		{"type": "section", "text": object{"type": "mrkdwn", "verbatim": true, "text": "<" + m.URL + "|Open " + m.Handle + ">"}},
	}}
}

// CheckFiles reads the files that some settings name.
func CheckFiles(settings config.Hub) (err error) {
	for _, c := range settings.Notify {
		if _, _, err := destination(c); err != nil {
			return fmt.Errorf("the %s channel under notify can't be used: %w", c.Kind, err)
		}
	}
	if settings.SignIn != nil {
		_, err = readSecret(settings.SignIn.ClientSecretFile)
	}
	return err
}

// destination never puts the address in an error, as that of a webhook is a secret.
func destination(c config.Channel) (target *url.URL, token string, err error) {
	address, err := readSecret(c.URLFile)
	token, tokenErr := readSecret(c.TokenFile)
	if err := errors.Join(err, tokenErr); err != nil {
		return nil, "", err
	}
	target, err = config.SecureURL(cmp.Or(c.URL, address))
	return target, token, err
}

func send(ctx context.Context, c config.Channel, m message) error {
	target, token, err := destination(c)
	if err != nil {
		return err
	}
	header := http.Header{"Content-Type": {"application/json"}}
	var body []byte
	switch c.Kind {
	case "ntfy":
		header, body = http.Header{"Content-Type": {"text/plain; charset=utf-8"}, "Title": {m.Title}, "Click": {m.URL}}, []byte(m.body())
	case "slack":
		body, err = json.Marshal(m.forSlack())
	default:
		body, err = json.Marshal(m)
	}
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	request, requestErr := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), bytes.NewReader(body))
	if err := errors.Join(err, requestErr); err != nil {
		return err
	}
	if request.Header = header; token != "" {
		header.Set("Authorization", "Bearer "+token)
	} else if password, ok := target.User.Password(); ok {
		request.SetBasicAuth(target.User.Username(), password)
	}
	response, err := http.DefaultTransport.RoundTrip(request) // it follows no redirect
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("%s answered %s", target.Host, response.Status)
	}
	return nil
}
