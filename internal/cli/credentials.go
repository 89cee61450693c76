package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/escrowmq/escrowmq/internal/auth"
)

const (
	accessKeyVariable = "ESCROWMQ_ACCESS_KEY"
	secretKeyVariable = "ESCROWMQ_SECRET_KEY"
)

// credentialsFor gives the credentials to use with some NameServers.
type credentialsFor func(nameServers []string) (auth.Credentials, error)

// credentialFlags adds the flags that name an account.
func credentialFlags(cmd *cobra.Command) credentialsFor {
	name := narrowingFlag(cmd, "access-key",
		"the account's `name` (default $"+accessKeyVariable+" or, for a cluster on this host, the accounts file's only administrator)")
	secret := narrowingFlag(cmd, "secret-key",
		"its `secret`, which other users can see here (default $"+secretKeyVariable+", or the one in the accounts file)")
	return func(nameServers []string) (c auth.Credentials, err error) {
		givenName, nameErr := name()
		givenSecret, secretErr := secret()
		if err := cmp.Or(nameErr, secretErr); err != nil {
			return c, err
		}
		usual := os.Getenv(accessKeyVariable)
		c = auth.Credentials{AccessKey: cmp.Or(givenName, usual), SecretKey: givenSecret}
		if usual == "" || usual == c.AccessKey { // Otherwise it is another account's.
			c.SecretKey = cmp.Or(c.SecretKey, os.Getenv(secretKeyVariable))
		}
		switch {
		case c.AccessKey == "" && c.SecretKey != "":
			return c, errors.New("there is a secret key but no account: name it with --access-key or $" + accessKeyVariable)
		case c.AccessKey == "":
			return localAdministrator(nameServers), nil
		case c.SecretKey == "":
			c.SecretKey, err = localSecret(c.AccessKey)
		}
		return c, err
	}
}

// localAdministrator returns the only one in the accounts file, if the cluster is on this host. Failing that, requests go unsigned.
func localAdministrator(nameServers []string) auth.Credentials {
	file, err := readAccounts(accountsPath())
	if admins := file.Administrators(); err == nil && len(admins) == 1 && !slices.ContainsFunc(nameServers, isRemote) {
		return auth.Credentials{AccessKey: admins[0].AccessKey, SecretKey: admins[0].SecretKey}
	}
	return auth.Credentials{}
}

func isRemote(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	return host != "localhost" && !net.ParseIP(host).IsLoopback()
}

// localSecret does not repeat the name, which may be a secret in the wrong place.
func localSecret(name string) (string, error) {
	file, err := readAccounts(accountsPath())
	if entry := file.Find(name); err == nil && entry != nil {
		return entry.SecretKey, nil
	}
	return "", fmt.Errorf("the account's secret key is needed: set $%s\nIt was looked for in the accounts file: %w",
		secretKeyVariable, cmp.Or(err, fmt.Errorf("%s has no such account", accountsPath())))
}
