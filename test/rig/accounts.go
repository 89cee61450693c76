package rig

import (
	"os"
	"path/filepath"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/escrowmq/escrowmq/internal/auth"
)

// ClusterSecret is the one in the files that WriteAccounts writes.
const ClusterSecret = "the-secret-of-the-cluster"

// Root is an administrator, who is in each of them.
var Root = As("root")

// As returns the credentials that WriteAccounts gives an account.
func As(name string) auth.Credentials {
	return auth.Credentials{AccessKey: name, SecretKey: "the-secret-of-" + name}
}

// Tenant is an account that may use the topics and groups whose names start with its own.
func Tenant(name string) auth.Entry {
	return auth.Entry{AccessKey: name, Topics: []string{name + "*=PUB|SUB"}, Groups: []string{name + "*=SUB"}}
}

// WriteAccounts writes an accounts file.
func WriteAccounts(path string, entries ...auth.Entry) error {
	f := auth.File{ClusterSecret: ClusterSecret}
	for _, e := range append([]auth.Entry{{AccessKey: Root.AccessKey, Admin: true}}, entries...) {
		if e.SecretKey == "" {
			e.SecretKey = As(e.AccessKey).SecretKey
		}
		f.Accounts = append(f.Accounts, e)
	}
	data, err := yaml.Marshal(f)
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}

// Accounts returns the settings of a server that has a new accounts file.
func Accounts(t testing.TB, entries ...auth.Entry) Settings {
	t.Helper()
	path := filepath.Join(t.TempDir(), "plain_acl.yml")
	Must(t, WriteAccounts(path, entries...))
	return Settings{"aclFile": path}
}
