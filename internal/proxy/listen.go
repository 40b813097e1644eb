package proxy

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"

	"backstay/internal/durable"
)

// Listen serves TLS on a loopback address, and returns the certificate that callers must trust. That, and
// the port if none is given, are kept in dir, so that callers' configs outlast a restart.
func Listen(dir, address string) (_ net.Listener, certificate []byte, err error) {
	pair, err := loadPair(filepath.Join(dir, "proxy.pem"))
	if err != nil {
		return nil, nil, err
	}
	addressFile := filepath.Join(dir, "proxy.address")
	last, _ := os.ReadFile(addressFile) // there is none at first
	listener, err := net.Listen("tcp", cmp.Or(address, string(last), "127.0.0.1:0"))
	if err != nil {
		return nil, nil, fmt.Errorf("%w; give the proxy another address with --proxy-listen", err)
	}
	if err := durable.WriteFile(addressFile, []byte(listener.Addr().String()), 0o600); err != nil {
		return nil, nil, errors.Join(err, listener.Close())
	}
	config := &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12, DynamicRecordSizingDisabled: true}
	return tls.NewListener(listener, config), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]}), nil
}

func loadPair(path string) (tls.Certificate, error) {
	pair, err := tls.LoadX509KeyPair(path, path)
	if errors.Is(err, fs.ErrNotExist) {
		if err = makePair(path); err == nil {
			pair, err = tls.LoadX509KeyPair(path, path)
		}
	}
	if err != nil {
		return pair, fmt.Errorf("the proxy's certificate %s: %w; if it is damaged, remove it and give callers new configs", path, err)
	}
	return pair, nil
}

// makePair writes a certificate that vouches for loopback, and can sign no other.
func makePair(path string) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Backstay proxy"}, NotBefore: time.Now().AddDate(0, 0, -1), NotAfter: time.Now().AddDate(20, 0, 0),
		DNSNames: []string{"localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}, BasicConstraintsValid: true,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	return durable.WriteFile(path, append(text, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...), 0o600)
}
