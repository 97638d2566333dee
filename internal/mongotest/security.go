package mongotest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"time"
)

// security holds the paths of a deployment's secrets; those it does not need are empty.
type security struct {
	keyFile            string // lets members log in to each other
	ca, server, client string // PEM files; the last two hold a certificate and its key
}

func newSecurity(dir string, config Config) (s security, err error) {
	if config.Auth && config.Replicas+config.Shards > 0 {
		s.keyFile = filepath.Join(dir, "members.key")
		if err := os.WriteFile(s.keyFile, []byte(rand.Text()), 0o600); err != nil {
			return s, err
		}
	}
	if config.TLS {
		s.ca, s.server, s.client = filepath.Join(dir, "ca.pem"), filepath.Join(dir, "server.pem"), filepath.Join(dir, "client.pem")
		err = s.writeCertificates()
	}
	return s, err
}

func (s security) serverArgs() []string {
	var args []string
	if s.keyFile != "" {
		args = append(args, "--keyFile="+s.keyFile)
	}
	if s.ca != "" {
		args = append(args, "--tlsMode=requireTLS", "--tlsCAFile="+s.ca, "--tlsCertificateKeyFile="+s.server)
	}
	return args
}

func (s security) clientOptions() url.Values {
	if s.ca == "" {
		return url.Values{"tls": {"false"}}
	}
	return url.Values{"tls": {"true"}, "tlsCAFile": {s.ca}, "tlsCertificateKeyFile": {s.client}}
}

func (s security) writeCertificates() error {
	ca := &identity{template: x509.Certificate{
		Subject: pkix.Name{CommonName: "mongotest authority"},
		IsCA:    true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}}
	// Members show the server's certificate to each other as clients too.
	server := &identity{template: x509.Certificate{
		Subject:     pkix.Name{CommonName: "localhost", Organization: []string{"mongotest servers"}},
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}}
	client := &identity{template: x509.Certificate{
		Subject:     pkix.Name{CommonName: "client"},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}}
	if err := ca.issue(ca, s.ca); err != nil {
		return err
	}
	return errors.Join(ca.issue(server, s.server), ca.issue(client, s.client))
}

type identity struct {
	template x509.Certificate
	key      *ecdsa.PrivateKey
}

// issue gives subject a key and writes its certificate to path, with the key unless
// subject is the issuer itself.
func (issuer *identity) issue(subject *identity, path string) (err error) {
	if subject.key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader); err != nil {
		return err
	}
	subject.template.NotBefore = time.Now().Add(-time.Hour)
	subject.template.NotAfter = time.Now().AddDate(1, 0, 0)
	certificate, err := x509.CreateCertificate(rand.Reader, &subject.template, &issuer.template, &subject.key.PublicKey, issuer.key)
	if err != nil {
		return err
	}
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	if subject != issuer {
		key, err := x509.MarshalPKCS8PrivateKey(subject.key)
		if err != nil {
			return err
		}
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	}
	return os.WriteFile(path, text, 0o600)
}
