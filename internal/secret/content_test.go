package secret

import (
	"regexp"
	"strings"
	"testing"
)

func TestMaskLines(t *testing.T) {
	const begin, end = "-----BEGIN PRIVATE KEY-----\n", "-----END PRIVATE KEY-----\n"
	for _, c := range []struct {
		content     string
		credentials bool
		want        string
	}{
		{"port=80\n# was x\n\nQUJD==\n", true, "port=***\n***\n\n***\n"},
		{"A=\"one\nTWO=x \\\"\nTHREE=y\n\"\nB=1", true, "A=***\n***\n***\n***\nB=***\n"},
		{"\ufeffdb_pass=x\r\nEMPTY=\r\nexport PORT=1\r\n", false, "\ufeffdb_pass=***\n***\nexport PORT=***\n"},
		{"key: |\n" + begin + "MIIE=x\n" + end + "port: 1\n", false, "key: |\n" + begin + "***\n" + end + "port: 1\n"},
		{"[remote]\nurl = https://ann:hunter2@git.test/x\n", false, "[remote]\nurl = https://ann:***@git.test/x\n"},
		{"a: ghp_0123456789abcdefgh\n", false, "a: ***\n"},
		{"token = next()\nif key == 1: pass\n", false, "token = next()\nif key == 1: pass\n"},
		{"port=80\nhost=here\n", false, "port=80\nhost=here\n"},
	} {
		if got := strings.Join(MaskLines("file", c.content, c.credentials), ""); got != c.want {
			t.Errorf("%q is shown as %q, and not %q", c.content, got, c.want)
		}
	}
}

func TestSettingsAreMaskedByName(t *testing.T) {
	// What stands between « and » must go, and nothing else.
	for _, c := range [][2]string{
		{"a.yml", "db:\r\n  password: «two words»\r\n  host: x\r\n"},
		{"a.YAML", "env:\n- name: DB_PASSWORD\n  value: «x»\n- name: PORT\n  value: 80\n- API_KEY=«x»\n"},
		{"a.yaml", "clientSecret: «|»\n«  one»\n«  two»\nport: 1\n"},
		{"a.yaml", "kind: Secret\ndata:\n  any: «eA==»\n"},
		{"a.yaml", "secretName: a\npassword_file: b\ntoken: ${{ secrets.T }}\nid-token: write\nsecret:\n  key: c\nbypass: x\nmax_tokens: 5\npassword: $PASS\n"},
		{"a.json", `{"user":"a","password":«"b\"c"»,"token":null,"authToken":«"$2a$x"»,"port":1}`},
		{"package.json", `{"jsonwebtoken": "latest", "registry-auth-token": "^5.0.2", "password": ""}`},
		{"a.toml", "[db]\npassword=«'x'» # why\nsecret_key = «\"\"\"»\n«one»\n«\"\"\"»\nport = 1\n"},
		{"a.ini", "\ufeff[db]\nPwd = «1234»\n; pass: «old»\n"},
		{"a.py", "def f():\n  password = read()\n  return {'token': token}\n"},
	} {
		content, want := strings.NewReplacer("«", "", "»", "").Replace(c[1]), regexp.MustCompile("«.*?»").ReplaceAllString(c[1], Masked)
		if got := strings.Join(MaskLines(c[0], content, false), ""); got != want {
			t.Errorf("in %s, %q is shown as %q, and not %q", c[0], content, got, want)
		}
	}
}
