package queue

// Origin is set only on a request that a hub shows.
type Origin struct {
	Machine string `json:"machine,omitempty"`
	// Progress says what an answer still waits for, such as a second approver.
	Progress string `json:"progress,omitempty"`
	// Queued is set, in the reply to an answer, if the hub has that and it has yet to take effect.
	Queued bool `json:"queued,omitempty"`
}

// Qualify returns a handle that is unique among a hub's machines, as in h-7f3kq2@web-1. Without a hub it is the handle.
func (o Origin) Qualify(handle string) string {
	if o.Machine == "" {
		return handle
	}
	return handle + "@" + o.Machine
}

// Ref returns the name by which a service finds it.
func (h Hold) Ref() string { return h.Qualify(h.Handle) }

// Ref returns the name by which a service finds it.
func (p Provisional) Ref() string { return p.Qualify(p.Handle) }
