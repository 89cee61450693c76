package auth

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The least lengths of secrets. RocketMQ has the first too.
const (
	minSecretBytes        = 7
	minClusterSecretBytes = 16
)

// File is an accounts file: RocketMQ's plain_acl.yml, which may also hold the cluster's secret.
type File struct {
	ClusterSecret    string   `yaml:"clusterSecret,omitempty"`
	TrustedAddresses []string `yaml:"globalWhiteRemoteAddresses,omitempty"`
	Accounts         []Entry  `yaml:"accounts"`
	DataVersion      any      `yaml:"dataVersion,omitempty"` // mqadmin's
}

// Entry is one account in a File.
type Entry struct {
	AccessKey      string   `yaml:"accessKey" json:"name"`
	SecretKey      string   `yaml:"secretKey" json:"-"`
	TrustedAddress string   `yaml:"whiteRemoteAddress,omitempty" json:"trustedAddress,omitempty"`
	Admin          bool     `yaml:"admin,omitempty" json:"admin"`
	Metrics        bool     `yaml:"metrics,omitempty" json:"metrics"`
	DefaultTopics  string   `yaml:"defaultTopicPerm,omitempty" json:"defaultTopicPerm,omitempty"`
	DefaultGroups  string   `yaml:"defaultGroupPerm,omitempty" json:"defaultGroupPerm,omitempty"`
	Topics         []string `yaml:"topicPerms,omitempty" json:"topicPerms"`
	Groups         []string `yaml:"groupPerms,omitempty" json:"groupPerms"`
}

// quotedValue is how the YAML library shows a value that it cannot use, which may be a secret.
var quotedValue = regexp.MustCompile(" `[^\n]*`|anchor '[^\n]*'")

// ParseFile reads and checks an accounts file. A key that it does not know is an error, since a misspelt DENY would be none.
func ParseFile(data []byte) (f File, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	if err := decoder.Decode(&f); err != nil && !errors.Is(err, io.EOF) {
		return f, errors.New(quotedValue.ReplaceAllString(err.Error(), ""))
	}
	_, err = f.compile(nil)
	return f, err
}

// roster is a File made ready for use.
type roster struct {
	accounts map[string]*Account
	trusted  addresses
}

// compile keeps those of the old accounts that have the same secret, with their new rights, and takes all rights from the others.
// After an error, nothing has changed.
func (f *File) compile(old *roster) (_ *roster, err error) {
	r, granted := &roster{accounts: map[string]*Account{}}, map[*Account]*rights{}
	if r.trusted, err = parseAddresses(f.TrustedAddresses...); err != nil {
		return nil, fmt.Errorf("globalWhiteRemoteAddresses: %w", err)
	}
	if err := CheckClusterSecret(f.ClusterSecret); err != nil {
		return nil, fmt.Errorf("clusterSecret: %w", err)
	}
	if old == nil {
		old = new(roster)
	}
	for _, a := range old.accounts {
		granted[a] = &noRights
	}
	for _, e := range f.Accounts {
		a := old.accounts[e.AccessKey]
		if a == nil || a.secret != e.SecretKey {
			a = &Account{Name: e.AccessKey, secret: e.SecretKey, key: newSigningKey(e.SecretKey)}
		}
		if granted[a], err = e.rights(); r.accounts[a.Name] != nil {
			err = errors.New("it is there twice")
		}
		if r.accounts[a.Name] = a; err != nil {
			return nil, fmt.Errorf("the account %q: %w", a.Name, err)
		}
	}
	for a, rights := range granted {
		a.rights.Store(rights)
	}
	return r, nil
}

func (e *Entry) rights() (*rights, error) {
	if e.AccessKey == "" || strings.ContainsAny(e.AccessKey, ": \t\n") {
		return nil, errors.New("its accessKey must be a name without spaces or colons")
	}
	if len(e.SecretKey) < minSecretBytes {
		return nil, fmt.Errorf("its secretKey must have at least %d characters", minSecretBytes)
	}
	topics, topicsErr := parseGrants(e.Topics, e.DefaultTopics)
	groups, groupsErr := parseGrants(e.Groups, e.DefaultGroups)
	trusted, trustedErr := parseAddresses(e.TrustedAddress)
	return &rights{admin: e.Admin, metrics: e.Metrics, topics: topics, groups: groups, trusted: trusted}, errors.Join(topicsErr, groupsErr, trustedErr)
}

// weaknesses returns what an operator may not know that a file allows.
func (f *File) weaknesses() (all []string) {
	if len(f.TrustedAddresses) > 0 {
		all = append(all, "globalWhiteRemoteAddresses lets these in as administrators, with no credentials: "+strings.Join(f.TrustedAddresses, " "))
	}
	for _, e := range f.Accounts {
		if e.TrustedAddress != "" {
			all = append(all, fmt.Sprintf("the account %s needs no secret from %s", e.AccessKey, e.TrustedAddress))
		}
		if len(e.SecretKey) < 12 {
			all = append(all, fmt.Sprintf("the account %s has a secret that is short enough to guess: 'escrowmq user rotate' makes a good one", e.AccessKey))
		}
	}
	return all
}
