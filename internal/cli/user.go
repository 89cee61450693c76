package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/escrowmq/escrowmq/internal/auth"
	"github.com/escrowmq/escrowmq/internal/config"
)

const spreadAdvice = "Servers that use this file follow it within seconds. Copy it to those on other hosts."

func newUserCommand() *cobra.Command {
	return noun("user", "Make accounts and give them rights, in the accounts file on this host",
		newUserAddCommand(), newUserListCommand(),
		newRightsCommand("grant", "Give an account more rights", (*auth.Entry).Give),
		newRightsCommand("revoke", "Take rights from an account", (*auth.Entry).Take),
		newUserRotateCommand(), newUserRemoveCommand())
}

// asUserVerb is asOffline with --file.
func asUserVerb(cmd *cobra.Command, arguments int, run func(path string, out output, args []string) error) *cobra.Command {
	file := narrowingFlag(cmd, "file", "the accounts `file` (default $"+accountsVariable+", or ~/.escrowmq/plain_acl.yml)")
	return asOffline(cmd, arguments, func(_ context.Context, out output, args []string) error {
		given, err := file()
		if err != nil {
			return err
		}
		path := cmp.Or(given, accountsPath())
		info, err := os.Stat(path)
		if errors.Is(err, fs.ErrNotExist) && cmd.Name() != "add" {
			return fmt.Errorf("there is no %s: name the accounts file with --file, or make it with 'escrowmq user add NAME --admin'", path)
		} else if err == nil && info.Mode()&0o004 != 0 {
			cmd.PrintErrln(printable(fmt.Sprintf("Every user of this host may read the secrets in %s: 'chmod o-r' stops that.", path)))
		}
		return run(path, out, args)
	})
}

// changeAccount edits an account that must exist.
func changeAccount(path, name string, change func(*auth.File, *auth.Entry) error) error {
	return editAccounts(path, func(file *auth.File) error {
		entry := file.Find(name)
		if entry == nil {
			return fmt.Errorf("it has no account %q: 'escrowmq user list' shows those that it has", name)
		}
		return change(file, entry)
	})
}

// rightsFlags adds the flags that name rights, and returns the function that gives them.
func rightsFlags(cmd *cobra.Command) func() (auth.Grant, error) {
	var g auth.Grant
	flags := cmd.Flags()
	flags.BoolVar(&g.Admin, "admin", false, "do anything, and sign in to the console")
	flags.BoolVar(&g.Metrics, "metrics", false, "read /metrics")
	flags.StringSliceVar(&g.Publish, "publish", nil, "send to these `topics`, in whose names * stands for anything")
	flags.StringSliceVar(&g.Subscribe, "subscribe", nil, "read these `topics`")
	flags.StringSliceVar(&g.Groups, "group", nil, "consume as these `groups`")
	namespaces := flags.StringSlice("namespace", nil, "use every topic and group in these `namespaces`")
	return func() (auth.Grant, error) {
		for _, namespace := range *namespaces {
			if namespace == "" || strings.Contains(namespace, "%") {
				return g, fmt.Errorf("--namespace %q: must be a name, without %%", namespace)
			}
			all := namespace + "%*"
			g.Publish, g.Subscribe, g.Groups = append(g.Publish, all), append(g.Subscribe, all), append(g.Groups, all)
		}
		if !g.Admin && !g.Metrics && len(g.Publish)+len(g.Subscribe)+len(g.Groups) == 0 {
			return g, errors.New("name some rights: --admin, --publish, --subscribe, --group, --namespace or --metrics")
		}
		return g, nil
	}
}

func newUserAddCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add NAME",
		Short: "Make an account, and print its secret key",
		Long: `Make an account, and print its secret key. The first one creates the accounts file, with the secret by which
the cluster's servers know each other. An account that may use a topic may also send message traces.`,
		Example: `  escrowmq user add ops --admin
  escrowmq user add checkout --publish 'orders,refunds-*'
  escrowmq user add billing --subscribe orders --group billing
  escrowmq user add prometheus --metrics`,
	}
	rights := rightsFlags(cmd)
	return asUserVerb(cmd, 1, func(path string, out output, args []string) error {
		entry := auth.Entry{AccessKey: args[0], SecretKey: auth.NewSecret()}
		grant, err := rights()
		if err := cmp.Or(err, entry.Give(grant)); err != nil {
			return err
		}
		var next []string
		err = editAccounts(path, func(file *auth.File) error {
			if file.Find(entry.AccessKey) != nil {
				return fmt.Errorf("it has the account %q already: see 'escrowmq user grant' and 'escrowmq user rotate'", entry.AccessKey)
			}
			file.Accounts = append(file.Accounts, entry)
			next = stepsAfterAdding(path, file, grant)
			file.ClusterSecret = cmp.Or(file.ClusterSecret, auth.NewSecret())
			return nil
		})
		if err != nil {
			return err
		}
		return printSecret(cmd, out, path, entry, next...)
	})
}

func stepsAfterAdding(path string, file *auth.File, grant auth.Grant) (steps []string) {
	if file.ClusterSecret == "" {
		steps = append(steps, "The file now has a clusterSecret too, by which servers know each other.")
	}
	if steps = append(steps, spreadAdvice); path == config.DefaultAccountsFile() {
		steps = append(steps, "A server that was started without accounts needs a restart.")
	} else {
		steps = append(steps, "A server that does not use it yet needs the setting aclFile, and a restart.")
	}
	if !grant.Admin && len(grant.Subscribe) > 0 && len(grant.Groups) == 0 {
		steps = append(steps, "A consumer also needs its group: 'escrowmq user grant NAME --group GROUP'.")
	}
	if len(file.Administrators()) == 0 {
		steps = append(steps, "The console and most commands need an administrator: 'escrowmq user add NAME --admin'.")
	}
	return steps
}

// printSecret keeps the advice out of standard output.
func printSecret(cmd *cobra.Command, out output, path string, entry auth.Entry, next ...string) error {
	t := newTable("ACCESS KEY", "SECRET KEY")
	t.add(entry.AccessKey, entry.SecretKey)
	err := out.tables(map[string]string{"accessKey": entry.AccessKey, "secretKey": entry.SecretKey, "file": path}, t)
	cmd.PrintErrln(printableLines(fmt.Sprintf("\nSaved in %s. No command shows this secret key again.\n%s", path, strings.Join(next, "\n"))))
	return err
}

func newUserListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the accounts and their rights, without their secrets"}
	return asUserVerb(cmd, 0, func(path string, out output, _ []string) error {
		file, err := readAccounts(path)
		if len(file.TrustedAddresses) > 0 {
			cmd.PrintErrln(printable("These are administrators with no account: " + strings.Join(file.TrustedAddresses, " ")))
		}
		return out.list(append([]auth.Entry{}, file.Accounts...), accountTable(file.Accounts...), err, "There are no accounts in "+path+".")
	})
}

func accountTable(entries ...auth.Entry) *table {
	t := newTable("NAME", "ROLE", "TOPICS", "GROUPS", "NO SECRET FROM")
	rights := func(lines []string, otherwise string) string {
		if otherwise != "" {
			lines = append(slices.Clip(lines), "(others)="+otherwise)
		}
		return strings.Join(lines, " ")
	}
	for _, e := range entries {
		role := ""
		if e.Admin {
			role = "admin"
		} else if e.Metrics {
			role = "metrics"
		}
		t.add(e.AccessKey, role, rights(e.Topics, e.DefaultTopics), rights(e.Groups, e.DefaultGroups), e.TrustedAddress)
	}
	return t
}

func newRightsCommand(verb, short string, change func(*auth.Entry, auth.Grant) error) *cobra.Command {
	cmd := &cobra.Command{Use: verb + " NAME", Short: short, Example: "  escrowmq user " + verb + " billing --subscribe refunds"}
	rights := rightsFlags(cmd)
	return asUserVerb(cmd, 1, func(path string, out output, args []string) error {
		grant, err := rights()
		if err != nil {
			return err
		}
		var changed *auth.Entry
		err = changeAccount(path, args[0], func(_ *auth.File, entry *auth.Entry) error {
			changed = entry
			return change(entry, grant)
		})
		if err != nil {
			return err
		}
		if changed.Admin && !grant.Admin {
			cmd.PrintErrln("The account is an administrator, and so may do anything whatever its other rights say.")
		}
		cmd.PrintErrln(spreadAdvice)
		return out.tables(changed, accountTable(*changed))
	})
}

func newUserRotateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rotate NAME",
		Short: "Give an account a new secret key, and print it",
		Long: `Give an account a new secret key, and print it. The old one stops working within seconds, on open connections too.
To change over without a gap, add a second account, move the clients to it, and remove the first.`,
	}
	yes := yesFlag(cmd)
	return asUserVerb(cmd, 1, func(path string, out output, args []string) error {
		if !*yes && !confirm(cmd, fmt.Sprintf("Shut out every client that has the present secret key of %s?", args[0])) {
			return errDeclined("changed")
		}
		secret := auth.NewSecret()
		err := changeAccount(path, args[0], func(_ *auth.File, entry *auth.Entry) error {
			entry.SecretKey = secret
			return nil
		})
		if err != nil {
			return err
		}
		return printSecret(cmd, out, path, auth.Entry{AccessKey: args[0], SecretKey: secret}, spreadAdvice)
	})
}

func newUserRemoveCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "remove NAME", Short: "Remove an account"}
	yes := yesFlag(cmd)
	return asUserVerb(cmd, 1, func(path string, out output, args []string) error {
		if !*yes && !confirm(cmd, fmt.Sprintf("Remove %s, and shut out its clients?", args[0])) {
			return errDeclined("removed")
		}
		next := spreadAdvice
		err := changeAccount(path, args[0], func(file *auth.File, _ *auth.Entry) error {
			file.Accounts = slices.DeleteFunc(file.Accounts, func(e auth.Entry) bool { return e.AccessKey == args[0] })
			if len(file.Administrators()) == 0 {
				next += " It has no administrator left."
			}
			return nil
		})
		if err != nil {
			return err
		}
		return out.sentence(map[string]string{"removed": args[0]}, "Removed %s. %s", args[0], next)
	})
}
