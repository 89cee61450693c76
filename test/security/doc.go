// Package security tests accounts, TLS and the cluster's secret on real servers.
package security
