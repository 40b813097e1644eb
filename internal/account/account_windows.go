package account

import (
	"fmt"

	"golang.org/x/sys/windows"
)

// Self returns this process's account, or [Nobody] if Windows won't say.
func Self() Account {
	self, _ := OfToken(windows.GetCurrentProcessToken())
	return self
}

// OfToken returns the user of an access token.
func OfToken(token windows.Token) (Account, error) {
	owner, err := token.GetTokenUser()
	if err != nil {
		return Nobody(), err
	}
	return Windows(owner.User.Sid.String()), nil
}

func nameOf(a Account) (string, error) {
	sid, err := windows.StringToSid(a.SID)
	if err != nil {
		return "", err
	}
	name, domain, _, err := sid.LookupAccount("")
	return domain + `\` + name, err
}

// Find looks up a name, such as agent or DOMAIN\agent, or takes a SID at its word.
func Find(spec string) (Login, error) {
	found := Windows(spec)
	if !IsSID(spec) {
		sid, _, kind, err := windows.LookupSID("", spec)
		if err != nil || spec == "" {
			return Login{}, fmt.Errorf("there is no account %q", spec)
		}
		if kind == windows.SidTypeGroup || kind == windows.SidTypeAlias || kind == windows.SidTypeDomain {
			return Login{}, fmt.Errorf("%q is not one account; name each of its members", spec)
		}
		found = Windows(sid.String())
	}
	return Login{Account: found, Name: found.Username()}, nil
}
