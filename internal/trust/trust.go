// Package trust reads the certificate authorities that a user names for a server.
package trust

import (
	"cmp"
	"crypto/x509"
	"fmt"
	"os"
)

// Roots returns the system's authorities with those of a PEM file. For no file it returns nil, which means the
// system's to package tls.
func Roots(file string) (*x509.CertPool, error) {
	if file == "" {
		return nil, nil
	}
	pem, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	system, _ := x509.SystemCertPool()
	roots := cmp.Or(system, x509.NewCertPool())
	if !roots.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s holds no certificate", file)
	}
	return roots, nil
}
