package web

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"backstay/internal/wire"
)

// A notice says how an action went.
type notice struct {
	Text string
	Bad  bool
}

// A mailbox keeps notices for the next page that is shown.
type mailbox struct {
	mu      sync.Mutex
	notices []notice
}

func (m *mailbox) put(n *notice) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if n != nil {
		m.notices = append(m.notices, *n)
	}
}

func (m *mailbox) take() (all []notice) {
	m.mu.Lock()
	defer m.mu.Unlock()
	all, m.notices = m.notices, nil
	return all
}

// An action does what a button says, and tells how that went.
type action func(*http.Request) (*notice, error)

// act answers the page's script with only the notice. A plain form goes on to a view, which after a refusal shows things as they now are.
func (s *site) act(next view, do action) http.HandlerFunc {
	if s.visitor != nil {
		return s.actAtHub(next, do)
	}
	return func(w http.ResponseWriter, r *http.Request) {
		if isScript(r) {
			s.actInPlace(w, r, do)
		} else if said, err := do(r); err != nil {
			s.showAfter(w, r, next, statusOf(err), refusal(err))
		} else {
			s.forNextPage.put(said)
			http.Redirect(w, r, next.tab, http.StatusSeeOther)
		}
	}
}

// actAtHub keeps no notice for later, and no action of a hub's is slow.
func (s *site) actAtHub(next view, do action) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		said, err := do(r)
		status := http.StatusOK
		if err = s.readable(err); err != nil {
			said, status = refusal(err), statusOf(err)
		}
		if isScript(r) {
			s.writeNotice(w, said)
		} else {
			s.showAfter(w, r, next, status, said)
		}
	}
}

func refusal(err error) *notice { return &notice{err.Error(), true} }

func (s *site) showAfter(w http.ResponseWriter, r *http.Request, next view, status int, said *notice) {
	again, _ := http.NewRequestWithContext(r.Context(), http.MethodGet, next.tab, nil) // the path is ours
	s.render(w, again, next, status, []notice{*said})
}

func (s *site) writeNotice(w http.ResponseWriter, said *notice) {
	var all []notice
	if said != nil {
		all = []notice{*said}
	}
	s.write(w, http.StatusOK, "notices", all)
}

// actInPlace leaves a slow action to go on by itself. A browser has only six connections, and the next click may be urgent.
func (s *site) actInPlace(w http.ResponseWriter, r *http.Request, do action) {
	const patience = time.Second
	if err := r.ParseForm(); err != nil {
		http.Error(w, "backstay: "+err.Error(), http.StatusBadRequest)
		return
	}
	ended := make(chan *notice, 1)
	go func() {
		said, err := do(r.WithContext(context.WithoutCancel(r.Context())))
		if err != nil {
			said = refusal(err)
		}
		ended <- said
	}()
	select {
	case said := <-ended:
		s.writeNotice(w, said)
	case <-time.After(patience):
		s.writeNotice(w, &notice{Text: "That is under way. The page will say how it went."})
		go func() { s.late.put(<-ended) }()
	}
}

// asShown demands a fingerprint, as the daemon takes a request with none to be for whatever is there. A form about several things has one for each.
func asShown(do func(r *http.Request, fingerprint string) (*notice, error)) action {
	return func(r *http.Request) (*notice, error) {
		if fingerprint := r.PostFormValue("fingerprint"); fingerprint != "" && !slices.Contains(r.PostForm["fingerprint"], "") {
			return do(r, fingerprint)
		}
		return nil, errNotShown
	}
}

var errNotShown = wire.Refuse(wire.Invalid, "nothing was done: the request does not say what you were shown")

func statusOf(err error) int {
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		return wire.HTTPStatus(refusal.Problem)
	}
	return http.StatusBadGateway
}
