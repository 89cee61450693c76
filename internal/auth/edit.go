package auth

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	byteOrderMark = "\ufeff"
	newFileText   = "# EscrowMQ's accounts. Keep this file secret, and the same on every server. 'escrowmq user' edits it.\nclusterSecret:\n"
)

// NewSecret returns a secret that cannot be guessed.
func NewSecret() string { return rand.Text() }

// Find returns the account that has a name, or nil.
func (f *File) Find(name string) *Entry {
	if i := slices.IndexFunc(f.Accounts, func(e Entry) bool { return e.AccessKey == name }); i >= 0 {
		return &f.Accounts[i]
	}
	return nil
}

// Administrators returns the accounts that may do anything.
func (f *File) Administrators() []Entry {
	return slices.DeleteFunc(slices.Clone(f.Accounts), func(e Entry) bool { return !e.Admin })
}

// EditFile returns the text of an accounts file after a change, with its comments, order and line ends. The change may set the
// cluster's secret, append and delete accounts, and alter their secrets and rights. No text is that of a new file.
func EditFile(data []byte, change func(*File) error) ([]byte, error) {
	old, err := ParseFile(data)
	if err != nil {
		return nil, err
	}
	wanted, _ := ParseFile(data) // A copy that shares nothing.
	if err := change(&wanted); err != nil {
		return nil, err
	}
	if _, err := wanted.compile(nil); err != nil {
		return nil, err
	}
	text, hasMark := strings.CutPrefix(string(data), byteOrderMark)
	edited, err := rewrite(strings.ReplaceAll(text, "\r\n", "\n"), &old, &wanted)
	if err != nil {
		return nil, err
	}
	if strings.Contains(text, "\r\n") {
		edited = strings.ReplaceAll(edited, "\n", "\r\n")
	}
	if hasMark {
		edited = byteOrderMark + edited
	}
	got, err := ParseFile([]byte(edited))
	if err != nil || got.ClusterSecret != wanted.ClusterSecret ||
		!slices.EqualFunc(got.Accounts, wanted.Accounts, func(a, b Entry) bool { return reflect.DeepEqual(a, b) }) {
		return nil, errShared
	}
	return []byte(edited), nil
}

var errShared = errors.New("YAML anchors tie this to other parts of the file, which would change too: make the change in an editor")

func rewrite(text string, old, wanted *File) (string, error) {
	if strings.TrimSpace(text) == "" {
		text = newFileText
	}
	var document yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	switch err := decoder.Decode(&document); {
	case errors.Is(err, io.EOF): // There are only comments, which need a key to hold on to.
		return rewrite(text+"\naccounts:\n", old, wanted)
	case err != nil || document.Content[0].Kind != yaml.MappingNode || !errors.Is(decoder.Decode(new(yaml.Node)), io.EOF):
		return "", errors.New("it must be one YAML document, with keys such as accounts")
	}
	root := document.Content[0]
	setValue(root, "clusterSecret", old.ClusterSecret, wanted.ClusterSecret)
	list := listAt(root, "accounts")
	if len(list.Content) != len(old.Accounts) {
		return "", errShared
	}
	nodes := list.Content
	list.Content = nil
	for _, e := range wanted.Accounts {
		node, had := &yaml.Node{Kind: yaml.MappingNode}, Entry{}
		if i := slices.IndexFunc(old.Accounts, func(o Entry) bool { return o.AccessKey == e.AccessKey }); i >= 0 {
			node, had = nodes[i], old.Accounts[i]
		}
		setValue(node, "accessKey", had.AccessKey, e.AccessKey)
		setValue(node, "secretKey", had.SecretKey, e.SecretKey)
		setValue(node, "admin", had.Admin, e.Admin)
		setValue(node, "metrics", had.Metrics, e.Metrics)
		setLines(node, "topicPerms", had.Topics, e.Topics)
		setLines(node, "groupPerms", had.Groups, e.Groups)
		list.Content = append(list.Content, node)
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	if err := errors.Join(encoder.Encode(&document), encoder.Close()); err != nil {
		return "", fmt.Errorf("writing YAML: %w", err)
	}
	return out.String(), nil
}

// valueAt returns the value of a mapping's key, which it adds if need be.
func valueAt(mapping *yaml.Node, key string) *yaml.Node {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return mapping.Content[i+1]
		}
	}
	value := new(yaml.Node)
	mapping.Content = append(mapping.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key}, value)
	return value
}

// listAt is valueAt for a list. What is not a list of its own, such as an alias, becomes an empty one.
func listAt(mapping *yaml.Node, key string) *yaml.Node {
	list := valueAt(mapping, key)
	if list.Kind != yaml.SequenceNode || len(list.Content) == 0 {
		*list = yaml.Node{Kind: yaml.SequenceNode, HeadComment: list.LineComment, FootComment: list.FootComment}
	}
	return list
}

func setValue[T string | bool](mapping *yaml.Node, key string, had, wanted T) {
	if had != wanted {
		overwrite(valueAt(mapping, key), wanted)
	}
}

// setLines relies on lines being changed in place, or appended.
func setLines(mapping *yaml.Node, key string, had, wanted []string) {
	if slices.Equal(had, wanted) {
		return
	}
	list := listAt(mapping, key)
	for i, line := range wanted {
		if i == len(list.Content) {
			list.Content = append(list.Content, new(yaml.Node))
		}
		if list.Content[i].Value != line {
			overwrite(list.Content[i], line)
		}
	}
}

// overwrite keeps a node's comments.
func overwrite[T string | bool](node *yaml.Node, value T) {
	var fresh yaml.Node
	_ = fresh.Encode(value) // Any string or bool can be.
	fresh.HeadComment, fresh.LineComment, fresh.FootComment = node.HeadComment, node.LineComment, node.FootComment
	*node = fresh
}
