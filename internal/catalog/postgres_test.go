package catalog

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"backstay/internal/effect"
)

// An effect with an address runs unasked once that is saved, so it must have none unless it is sure to go there.
func TestPostgreSQLAddresses(t *testing.T) {
	h := newHome(t)
	h.put("Makefile", "wipe:\n\tpsql shop -c 'drop table t'\n")
	h.put("local.env", "URL=postgres://dev:hunter2@localhost:5433/shop\n")
	const drop = " -c 'drop table t'"
	block := func(body string) string { return "psql shop <<'END'\ndo $$ begin " + body + "; end $$\nEND" }
	for line, want := range map[string]string{
		"psql shop" + drop:                                      "postgres:///shop",
		"psql -h localhost -p 1 -U a -d shop" + drop:            "postgres:///shop?host=localhost&port=1&user=a",
		"PGHOST=db PGDATABASE=shop timeout 9 psql" + drop:       "postgres:///shop?host=db",
		"psql -h localhost 'host=db dbname=shop'" + drop:        "postgres:///shop?host=db",
		"psql postgres://localhost/shop?host=db" + drop:         "postgres:///shop?host=db",
		". ./local.env; psql $URL" + drop:                       "postgres:///shop?host=localhost&port=5433&user=dev",
		"psql postgres -c 'DROP DATABASE IF EXISTS Shop'":       "postgres:///shop",
		"dropdb --if-exists shop":                               "postgres:///shop",
		"pg_restore --clean -d shop backup":                     "postgres:///shop",
		". ./unread; psql -h localhost -p 5432 shop" + drop:     "postgres:///shop?host=localhost&port=5432",
		". ./unread; psql shop" + drop:                          "",
		"export $(grep PG local.env | xargs); psql shop" + drop: "",
		`eval "$(direnv export bash)"; psql shop` + drop:        "",
		"env $(secrets) psql shop" + drop:                       "",
		"psql shop -c 'explain analyze delete from t'":          "postgres:///shop",
		"make wipe":                      "",
		"psql $ELSEWHERE" + drop:         "",
		"psql -h $ELSEWHERE shop" + drop: "",
		"PGSERVICEFILE=/s PGSERVICE=a PGHOST=b psql shop" + drop:                     "postgres:///shop?PGHOST=b&service=a&servicefile=%2Fs",
		"PGSERVICEFILE=/s psql service=a -p 1" + drop:                                "postgres:///?port=1&service=a&servicefile=%2Fs",
		". ./unread; PGSERVICE=a psql shop" + drop:                                   "",
		"docker exec -i db psql -U a shop" + drop:                                    "postgres:///shop?container=db&engine=&user=a",
		"docker exec -e PGHOST=b db psql shop" + drop:                                "postgres:///shop?container=db&engine=&host=b",
		"cd /; docker compose exec -T db dropdb shop":                                "postgres:///shop?compose=%2F&container=db&engine=",
		"docker exec -e PGHOST db psql shop" + drop:                                  "",
		"docker -H ssh://far exec db psql shop" + drop:                               "",
		"DOCKER_HOST=ssh://far docker exec db psql shop" + drop:                      "",
		"docker context use far; docker exec db psql shop" + drop:                    "",
		"docker compose -p other exec db psql shop" + drop:                           "",
		"docker compose run db psql shop" + drop:                                     "",
		"ssh far docker exec db dropdb shop":                                         "",
		"psql shop -c 'do $$ begin if true then drop table t; end if; end $$'":       "postgres:///shop",
		block("for r in select 1 loop execute format('truncate %I', r.t); end loop"): "postgres:///shop",
		block("execute 'drop table ' || quote_ident(t)"):                             "postgres:///shop",
		block("execute 'drop role ' || r"):                                           "",
		block("execute 'drop table t; drop role a'"):                                 "",
		block("execute wanted"):                                                      "",
		block("delete from t; if true then alter role a superuser; end if"):          "",
		block("delete from t; perform pg_terminate_backend(1)"):                      "",
		"psql 'dbname=shop hostaddr=10.0.0.1'" + drop:                                "",
		"sudo -u postgres psql shop" + drop:                                          "",
		"ssh db psql shop -c \"'drop table t'\"":                                     "",
		`psql shop -c '\c other'` + drop:                                             "",
		"psql shop -c 'drop extension plpgsql cascade'":                              "",
		"psql shop -c 'drop role app'":                                               "",
		"psql shop -c 'drop owned by app'":                                           "",
		"psql shop -c 'do $$ begin drop role app; end $$'":                           "",
		"psql shop -c \"drop database $NAME\"":                                       "",
		"psql shop -c 'delete from t where lo_unlink(image) > 0'":                    "",
		"pg_restore --clean --create -d postgres backup":                             "",
	} {
		effects := h.effects(line)
		if i := slices.IndexFunc(effects, func(e effect.Effect) bool { return e.Kind == effect.RemoteDestroy }); i < 0 {
			t.Errorf("%s destroys nothing", line)
		} else if got := effects[i].Target.Address.Locator; got != want {
			t.Errorf("%s has the address %q, and not %q", line, got, want)
		}
	}
}

func TestAPasswordGoesWithItsAddressAndIsNeverShown(t *testing.T) {
	h := newHome(t)
	for _, line := range []string{"PGPASSWORD=hunter2 dropdb shop", "psql postgres://a:hunter2@localhost/shop -c 'drop table t'"} {
		effects := h.effects(line)
		target := effects[len(effects)-1].Target
		stored, err := json.Marshal(target)
		var sent bytes.Buffer
		err = errors.Join(err, gob.NewEncoder(&sent).Encode(target), gob.NewDecoder(bytes.NewReader(sent.Bytes())).Decode(&effect.Target{}))
		if target.Password != "hunter2" || err != nil || strings.Contains(fmt.Sprintf("%s %s %+v", stored, &sent, target), "hunter2") {
			t.Errorf("%s: %#v, %v", line, target, err)
		}
	}
}
