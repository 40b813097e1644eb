//go:build unix

package account

import (
	"fmt"
	"os"
	"os/user"
	"strconv"
	"strings"
)

// Self returns this process's account.
func Self() Account { return Unix(os.Getuid(), os.Getgid()) }

func nameOf(a Account) (string, error) {
	found, err := user.LookupId(a.ID())
	if err != nil {
		return "", err
	}
	return found.Username, nil
}

// Find looks up a name, or UID[:GID], which need not be in the user database.
func Find(spec string) (Login, error) {
	name, group, hasGroup := strings.Cut(spec, ":")
	uid, notNumber := strconv.Atoi(name)
	lookup := user.LookupId
	if notNumber != nil {
		lookup = user.Lookup
	}
	l := Login{Account: Unix(uid, uid), Name: name, Home: "/nonexistent"}
	found, err := lookup(name)
	if err == nil {
		l.UID, _ = strconv.Atoi(found.Uid) // they are numbers on Unix
		l.GID, _ = strconv.Atoi(found.Gid)
		l.Name, l.Home = found.Username, found.HomeDir
		groups, _ := found.GroupIds() // with none, it only has less
		for _, id := range groups {
			if gid, err := strconv.ParseUint(id, 10, 32); err == nil {
				l.Groups = append(l.Groups, uint32(gid))
			}
		}
	} else if notNumber != nil || uid < 0 {
		return l, fmt.Errorf("there is no account %q", spec)
	}
	if hasGroup {
		if l.GID, err = strconv.Atoi(group); err != nil {
			return l, fmt.Errorf("%q is not a name, or UID:GID", spec)
		}
	}
	return l, nil
}
