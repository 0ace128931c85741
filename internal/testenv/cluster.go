package testenv

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Cluster is a real etcd and kube-apiserver on loopback. It has no kubelet, so pods stay Pending.
type Cluster struct {
	// Kubeconfig has the contexts "admin" (the current one) and "guest", a user with no rights of its own.
	Kubeconfig string
	// Server is the API server's URL.
	Server string
	dir    string
}

const kubeconfig = `apiVersion: v1
kind: Config
current-context: admin
clusters: [{name: local, cluster: {server: %q, certificate-authority: %q}}]
users: [{name: admin, user: {token: %q}}, {name: guest, user: {token: %q}}]
contexts:
  - {name: admin, context: {cluster: local, user: admin}}
  - {name: guest, context: {cluster: local, user: guest}}
`

const accountKubeconfig = `apiVersion: v1
kind: Config
current-context: account
clusters: [{name: local, cluster: {server: %q, certificate-authority: %q}}]
users: [{name: account, user: {token: %q}}]
contexts: [{name: account, context: {cluster: local, user: account}}]
`

// StartCluster starts a control plane that stops when the test ends. It takes about five seconds.
func StartCluster(t testing.TB) *Cluster {
	t.Helper()
	for _, program := range []string{"etcd", "kube-apiserver", "kubectl"} {
		Program(t, program)
	}
	dir := t.TempDir()
	c := &Cluster{Kubeconfig: filepath.Join(dir, "kubeconfig"), dir: dir}
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	port, admin, guest := FreePort(t), rand.Text(), rand.Text()
	server := fmt.Sprintf("https://127.0.0.1:%d", port)
	c.Server = server
	Write(t, dir, Files{
		"sa.key":     string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
		"tokens.csv": admin + ",admin,admin,system:masters\n" + guest + ",guest,guest\n",
		"kubeconfig": fmt.Sprintf(kubeconfig, server, dir+"/certs/apiserver.crt", admin, guest),
	})
	client, peer := fmt.Sprintf("http://127.0.0.1:%d", FreePort(t)), fmt.Sprintf("http://127.0.0.1:%d", FreePort(t))
	Start(t, nil, "etcd", "--data-dir", dir+"/etcd", "--unsafe-no-fsync",
		"--listen-client-urls", client, "--advertise-client-urls", client,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer)
	log := Start(t, nil, "kube-apiserver", "--etcd-servers", client, "--cert-dir", dir+"/certs",
		"--bind-address", "127.0.0.1", "--advertise-address", "127.0.0.1", "--secure-port", fmt.Sprint(port),
		"--endpoint-reconciler-type", "none", "--service-cluster-ip-range", "10.96.0.0/16", "--allow-privileged",
		"--token-auth-file", dir+"/tokens.csv", "--authorization-mode", "RBAC",
		"--service-account-issuer", server,
		"--service-account-key-file", dir+"/sa.key", "--service-account-signing-key-file", dir+"/sa.key")
	if !Eventually(func() bool {
		return exec.Command("kubectl", "--kubeconfig", c.Kubeconfig, "get", "--raw", "/readyz").Run() == nil
	}) {
		text, _ := os.ReadFile(log)
		t.Fatalf("the API server did not become ready:\n%s", text[max(0, len(text)-4000):])
	}
	return c
}

// StartControllers adds kube-controller-manager, which makes ReplicaSets and ControllerRevisions.
func (c *Cluster) StartControllers(t testing.TB) {
	t.Helper()
	Start(t, nil, "kube-controller-manager", "--kubeconfig", c.Kubeconfig, "--secure-port", "0", "--leader-elect=false",
		"--service-account-private-key-file", c.dir+"/sa.key", "--root-ca-file", c.dir+"/certs/apiserver.crt")
}

// Kubectl runs kubectl as the administrator and returns its output. A failure ends the test.
func (c *Cluster) Kubectl(t testing.TB, stdin string, args ...string) string {
	t.Helper()
	return Run(t, "", stdin, "kubectl", append([]string{"--kubeconfig", c.Kubeconfig, "--cache-dir", c.dir + "/cache"}, args...)...)
}

// AccountKubeconfig returns the path of a kubeconfig that signs in with a real token of a ServiceAccount.
func (c *Cluster) AccountKubeconfig(t testing.TB, namespace, name string) string {
	t.Helper()
	token := strings.TrimSpace(c.Kubectl(t, "", "create", "token", name, "--namespace", namespace))
	dir := t.TempDir()
	Write(t, dir, Files{"kubeconfig": fmt.Sprintf(accountKubeconfig, c.Server, c.dir+"/certs/apiserver.crt", token)})
	return filepath.Join(dir, "kubeconfig")
}

// Eventually polls until the condition holds, for at most three minutes.
func Eventually(condition func() bool) bool {
	for deadline := time.Now().Add(3 * time.Minute); time.Now().Before(deadline); time.Sleep(250 * time.Millisecond) {
		if condition() {
			return true
		}
	}
	return false
}
