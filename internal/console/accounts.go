package console

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/internal/auth"
)

// Accounts say who may use a console.
type Accounts interface {
	// Exist reports whether people must sign in.
	Exist(context.Context) bool
	// SignIn admits an administrator, and returns the function that tells whether they still are one, with that secret.
	SignIn(context.Context, auth.Credentials) (isAdmin func(context.Context) bool, err error)
}

// Which part is wrong is not told.
var errNotAdmitted = errors.New("that is not the name and the secret key of an administrator")

// GuardAccounts are those of the broker that the console is part of.
type GuardAccounts struct{ Guard *auth.Guard }

// Exist implements Accounts.
func (g GuardAccounts) Exist(context.Context) bool { return g.Guard.HasAccounts() }

// SignIn implements Accounts.
func (g GuardAccounts) SignIn(_ context.Context, credentials auth.Credentials) (func(context.Context) bool, error) {
	account := g.Guard.SignIn(credentials)
	if !account.IsAdmin() {
		return nil, errNotAdmitted
	}
	return func(context.Context) bool { return account.IsAdmin() }, nil
}

// ClusterAccounts are known only by asking the cluster, for a console that runs by itself.
type ClusterAccounts struct {
	Cluster admin.Config
	exist   atomic.Bool // Once it has been kept out, the console never opens again.
}

// Check asks the cluster whether it takes some credentials, or none, for an administrator's.
func (c *ClusterAccounts) Check(ctx context.Context, credentials auth.Credentials) error {
	config := c.Cluster
	config.Credentials, config.Timeout = credentials, 3*time.Second
	client, err := admin.New(config)
	if err != nil {
		return err
	}
	return client.CheckAdmin(ctx)
}

func isRefusal(err error) bool {
	cause := auth.CauseOf(err)
	return cause != auth.NotKeptOut && cause != auth.NoTLS
}

// Exist implements Accounts. While the cluster does not answer, the pages can only say so.
func (c *ClusterAccounts) Exist(ctx context.Context) bool {
	if !c.exist.Load() && isRefusal(c.Check(ctx, auth.Credentials{})) {
		c.exist.Store(true)
	}
	return c.exist.Load()
}

// SignIn implements Accounts.
func (c *ClusterAccounts) SignIn(ctx context.Context, credentials auth.Credentials) (func(context.Context) bool, error) {
	if err := c.Check(ctx, credentials); isRefusal(err) {
		return nil, errNotAdmitted
	} else if err != nil {
		return nil, err
	}
	if !isRefusal(c.Check(ctx, auth.Credentials{AccessKey: credentials.AccessKey, SecretKey: auth.NewSecret()})) {
		return nil, errors.New("the cluster takes any secret key from this console's host, so yours cannot be checked: see its white lists")
	}
	return func(ctx context.Context) bool { return !isRefusal(c.Check(ctx, credentials)) }, nil
}
