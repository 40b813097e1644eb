package daemon

import (
	"strings"
	"testing"

	"backstay/internal/account"
)

func TestWhoIsAnOperator(t *testing.T) {
	own, agent, other, system := account.Windows("S-1-5-80-1"), account.Windows("S-1-5-21-1001"), account.Windows("S-1-5-21-500"), account.LocalSystem()
	service := admission{self: own, callers: []account.Account{agent, own}, service: true}
	foreground := admission{self: own, callers: []account.Account{agent}, bearer: "key"}
	for _, c := range []struct {
		admission
		peer         account.Account
		header, want string
	}{
		{service, system, "", "operator"},
		{service, system, "Bearer key", "refused"},
		{service, agent, "", "caller"},
		{service, agent, "Bearer ", "refused"},
		{service, own, "", ""},
		{service, other, "", ""},
		{service, account.Nobody(), "", ""},
		{admission{self: system, service: true}, system, "", ""},
		{admission{self: own, bearer: "key", service: true}, agent, "Bearer key", "refused"},
		{foreground, system, "", ""},
		{foreground, own, "", ""},
		{foreground, other, "Bearer key", "operator"},
		{foreground, agent, "Bearer key", "operator caller"},
		{foreground, agent, "Bearer wrong", "refused"},
		{admission{bearer: "key"}, account.Unix(0, 0), "", "caller"},
		{admission{}, account.Unix(0, 0), "Bearer ", "refused"},
		{admission{callers: []account.Account{account.Unix(7, 7)}}, account.Unix(7, 100), "", "caller"},
	} {
		caller, err := c.admit(c.peer, c.header)
		var roles []string
		if caller.Operator {
			roles = append(roles, "operator")
		}
		if err != nil {
			roles = append(roles, "refused")
		} else if !caller.Barred {
			roles = append(roles, "caller")
		}
		if got := strings.Join(roles, " "); got != c.want {
			t.Errorf("%+v takes %s with %q for %q; want %q", c.admission, c.peer.ID(), c.header, got, c.want)
		}
	}
}

func TestAnUnsafeServiceDoesNotStart(t *testing.T) {
	own, callers := account.Windows("S-1-5-80-1"), []string{account.Self().ID()}
	for _, c := range []struct {
		Broker
		self account.Account
		want string
	}{
		{Broker{Callers: callers}, own, ""},
		{Broker{Callers: callers}, account.LocalSystem(), "can't run as SYSTEM"},
		{Broker{Callers: callers, Bearer: "key"}, own, "takes no bearer"},
		{Broker{Callers: callers, Listen: "127.0.0.1:0", ListenBearer: "key"}, own, "takes no bearer"},
		{Broker{}, own, "--callers"},
	} {
		c.Service, c.Children.SameUser = true, true
		if _, err := c.admission(c.self); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v as %s: got %v; want %q", c.Broker, c.self.ID(), err, c.want)
		}
	}
}
