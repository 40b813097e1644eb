package daemon

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"

	"backstay/internal/ledger"
)

// metrics counts events since the daemon started, by their Prometheus series.
type metrics struct {
	mu     sync.Mutex
	counts map[string]int
}

// observe logs and counts an event.
func (s *server) observe(e ledger.Event) {
	attributes := []any{}
	for _, pair := range [][2]string{{"handle", e.Handle}, {"principal", e.Principal}, {"actor", e.Actor}, {"command", e.Command}, {"detail", e.Detail}} {
		if pair[1] != "" {
			attributes = append(attributes, pair[0], pair[1])
		}
	}
	labels := fmt.Sprintf("event=%q", e.Name)
	if e.Route != 0 {
		attributes, labels = append(attributes, "route", e.Route), labels+fmt.Sprintf(",route=%q", e.Route)
	}
	s.log.Info(e.Name, attributes...)
	s.metrics.mu.Lock()
	defer s.metrics.mu.Unlock()
	if s.metrics.counts == nil {
		s.metrics.counts = map[string]int{}
	}
	s.metrics.counts[labels]++
}

func (s *server) writeMetrics(w http.ResponseWriter, r *http.Request) {
	rows, err := s.desk.Open(r.Context())
	if err != nil {
		s.refuse(w, err)
		return
	}
	holds, provisionals := map[string]int{}, map[string]int{}
	for _, state := range []ledger.HoldState{ledger.Pending, ledger.Armed, ledger.Running} {
		holds[fmt.Sprintf("state=%q", state)] = 0
	}
	for _, state := range []ledger.ProvisionalState{ledger.Starting, ledger.Ticking, ledger.Checking, ledger.Reverting, ledger.NeedsOperator, ledger.RevertFailed} {
		provisionals[fmt.Sprintf("state=%q", state)] = 0
	}
	for _, row := range rows {
		if label := fmt.Sprintf("state=%q", row.State); row.IsHold {
			holds[label]++
		} else {
			provisionals[label]++
		}
	}
	s.metrics.mu.Lock()
	events := maps.Clone(s.metrics.counts)
	s.metrics.mu.Unlock()
	w.Header().Set("Content-Type", "text/plain; version=0.0.4")
	family := func(name, kind, help string, series map[string]int) {
		fmt.Fprintf(w, "# HELP %[1]s %[3]s\n# TYPE %[1]s %[2]s\n", name, kind, help)
		for _, labels := range slices.Sorted(maps.Keys(series)) {
			fmt.Fprintf(w, "%s{%s} %d\n", name, labels, series[labels])
		}
	}
	family("backstay_events_total", "counter", "Events written to the audit log since the daemon started.", events)
	family("backstay_holds", "gauge", "Open holds.", holds)
	family("backstay_provisionals", "gauge", "Open provisionals.", provisionals)
	family("backstay_build_info", "gauge", "The daemon's version.", map[string]int{fmt.Sprintf("version=%q", s.info.Version): 1})
}
