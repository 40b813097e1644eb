//go:build peers && linux

package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"backstay/internal/testbed"
)

// The cluster's accounts, each of which may do anything. Their tokens are made by [tokenOf].
const brokerUser, otherUser, thirdParty = "broker", "other", "third-party"

func tokenOf(user string) string { return "the-token-of-" + user }

// A cluster is etcd, an API server and the controllers. It has no nodes, so its pods stay pending.
type cluster struct {
	dir, url  string
	transport *http.Transport
	// leashes are the inputs of the servers' keepers, which close when this process ends.
	leashes []io.Closer
	ready   bool
}

var (
	theCluster   cluster
	clusterStart sync.Once
)

// sharedCluster starts the cluster on its first call.
func sharedCluster(t testing.TB) *cluster {
	clusterStart.Do(func() { theCluster.start(t) })
	if !theCluster.ready {
		t.Fatal("the cluster did not start; the first test to need it says why")
	}
	return &theCluster
}

func (c *cluster) file(name string) string { return filepath.Join(c.dir, name) }

func (c *cluster) start(t testing.TB) {
	var err error
	c.dir, err = os.MkdirTemp("", "cluster")
	testbed.Check(t, err)
	testbed.Check(t, os.Chmod(c.dir, 0o755))
	roots := x509.NewCertPool()
	roots.AddCert(c.certify(t, "server"))
	c.certify(t, "client")
	c.transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, MaxIdleConnsPerHost: 16}
	var tokens strings.Builder
	for _, user := range []string{brokerUser, otherUser, thirdParty} {
		fmt.Fprintf(&tokens, "%s,%s,%[2]s,system:masters\n", tokenOf(user), user)
	}
	testbed.Check(t, os.WriteFile(c.file("tokens.csv"), []byte(tokens.String()), 0o600))

	etcd, address := "http://"+freeAddress(t), freeAddress(t)
	_, port, _ := strings.Cut(address, ":")
	c.url = "https://" + address
	c.run(t, "etcd --data-dir=etcd --listen-peer-urls=http://127.0.0.1:0 --listen-client-urls="+etcd+" --advertise-client-urls="+etcd)
	c.run(t, "kube-apiserver --etcd-servers="+etcd+" --secure-port="+port+` --bind-address=127.0.0.1 --advertise-address=127.0.0.1
		--endpoint-reconciler-type=none --service-cluster-ip-range=10.0.0.0/16 --authorization-mode=RBAC --token-auth-file=tokens.csv
		--tls-cert-file=server.crt --tls-private-key-file=server.key --client-ca-file=client.crt --disable-admission-plugins=ServiceAccount
		--service-account-key-file=server.key --service-account-signing-key-file=server.key --service-account-issuer=https://localhost`)
	defer func() {
		if !c.ready {
			log, _ := os.ReadFile(c.file("log")) // then there is nothing to show
			t.Logf("%s", log[max(len(log)-4000, 0):])
		}
	}()
	testbed.Until(t, "the API server is ready", func() bool { return c.direct().ask("GET /readyz", "").status == http.StatusOK })

	testbed.Check(t, os.WriteFile(c.file("kubeconfig"), []byte(c.kubeconfig(c.url, "token: "+tokenOf(thirdParty))), 0o600))
	c.run(t, "kube-controller-manager --kubeconfig=kubeconfig --leader-elect=false --secure-port=0 --kube-api-qps=500 --kube-api-burst=500 --flex-volume-plugin-dir=flex")
	testbed.Until(t, "the controllers run", func() bool {
		return c.direct().ask("GET /api/v1/namespaces/default/serviceaccounts/default", "").status == http.StatusOK
	})
	c.ready = true
}

// run starts a server under a keeper, which ends it and clears up once this process has gone, however that happens.
func (c *cluster) run(t testing.TB, line string) {
	argv := strings.Fields(line)
	_, err := exec.LookPath(argv[0])
	testbed.Check(t, err)
	keeper := exec.Command("sh", append([]string{"-c", `"$@" >>log 2>&1 & read _; kill -9 $!; wait; rm -rf "$0"`, c.dir}, argv...)...)
	keeper.Dir, keeper.SysProcAttr = c.dir, &syscall.SysProcAttr{Setpgid: true} // Ctrl-C must not reach it
	leash, err := keeper.StdinPipe()
	testbed.Check(t, err)
	c.leashes = append(c.leashes, leash)
	testbed.Check(t, keeper.Start())
}

// certify writes NAME.key and NAME.crt, which is its own authority.
func (c *cluster) certify(t testing.TB, name string) *x509.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	testbed.Check(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name, Organization: []string{"system:masters"}}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	testbed.Check(t, err)
	private, err := x509.MarshalECPrivateKey(key)
	testbed.Check(t, err)
	testbed.Check(t, os.WriteFile(c.file(name+".crt"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}), 0o644))
	testbed.Check(t, os.WriteFile(c.file(name+".key"), pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: private}), 0o600))
	certificate, err := x509.ParseCertificate(signed)
	testbed.Check(t, err)
	return certificate
}

// kubeconfig returns one for the cluster or a relay to it. The user is the inside of a YAML map.
func (c *cluster) kubeconfig(url, user string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: test, contexts: [{name: test, context: {cluster: test, user: test}}],
clusters: [{name: test, cluster: {server: %q, certificate-authority: %q}}], users: [{name: test, user: {%s}}]}`, url, c.file("server.crt"), user)
}

// direct returns the third party's way to the cluster, which doesn't pass the proxy.
func (c *cluster) direct() apiClient { return apiClient{c.url, tokenOf(thirdParty), c.transport} }

// An apiClient is a way to the cluster, without kubectl.
type apiClient struct {
	url, token string
	transport  http.RoundTripper
}

// An apiAnswer has the status 0 if nothing answered.
type apiAnswer struct {
	status int
	header http.Header
	body   string
}

// open sends a request such as "GET /version", with pairs of a header and its value. A body is YAML, or a merge patch.
func (a apiClient) open(request, body string, headers ...string) (*http.Response, error) {
	method, path, _ := strings.Cut(request, " ")
	r, err := http.NewRequest(method, a.url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	r.Header = http.Header{"Authorization": {"Bearer " + a.token}, "User-Agent": {"by-hand"}, "Content-Type": {"application/yaml"}}
	if method == http.MethodPatch {
		r.Header.Set("Content-Type", "application/merge-patch+json")
	}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	return a.transport.RoundTrip(r)
}

func (a apiClient) ask(request, body string, headers ...string) apiAnswer {
	response, err := a.open(request, body, headers...)
	if err != nil {
		return apiAnswer{body: err.Error()}
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body) // the test sees what is missing
	return apiAnswer{response.StatusCode, response.Header, string(text)}
}

func (a apiAnswer) want(t testing.TB, status int) apiAnswer {
	t.Helper()
	if a.status != status {
		t.Fatalf("the status is %d, want %d: %.2000s", a.status, status, a.body)
	}
	return a
}
