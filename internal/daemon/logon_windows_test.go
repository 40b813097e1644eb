package daemon

import (
	"testing"

	"golang.org/x/sys/windows"

	"backstay/internal/account"
)

func TestABrokerThatCantKeepItsCommandsApartDoesNotStart(t *testing.T) {
	const localService = "S-1-5-19"
	for name, children := range map[string]Children{
		"as their caller": {}, "as itself": {Account: account.Self().SID}, "as SYSTEM": {Account: account.LocalSystem().SID},
		"outside a service": {Account: localService, PasswordFile: "password", Home: t.TempDir()},
	} {
		if _, err := newExecutors(children); err == nil {
			t.Errorf("commands would run %s", name)
		}
	}
	own := windows.GetCurrentProcessToken()
	if mustBeOrdinary(own, account.Login{Account: account.Windows(localService)}) == nil {
		t.Error("another account's token is taken")
	}
	if own.IsElevated() && mustBeOrdinary(own, account.Login{Account: account.Self()}) == nil {
		t.Error("an administrator's token is taken")
	}
}
