package main

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/escrowmq/escrowmq/internal/bench"
	"github.com/escrowmq/escrowmq/test/rig"
)

// withAccounts is lone, with each request signed by an administrator.
var withAccounts = &setup{
	prepare: func(r *rig.Rig, options *bench.Options) error {
		options.Credentials = rig.Root
		return rig.WriteAccounts(filepath.Join(r.Dir(), "plain_acl.yml"))
	},
	start: map[*system]starter{
		escrowMQ: loneEscrowMQ(rig.Settings{"aclFile": "$RIG/plain_acl.yml"}),
		rocketMQ: loneRocketMQ(rig.Settings{
			"authenticationEnabled":          "true",
			"authenticationMetadataProvider": "org.apache.rocketmq.auth.authentication.provider.LocalAuthenticationMetadataProvider",
			"authorizationEnabled":           "true",
			"authorizationMetadataProvider":  "org.apache.rocketmq.auth.authorization.provider.LocalAuthorizationMetadataProvider",
			"initAuthenticationUser":         fmt.Sprintf(`{"username":%q,"password":%q}`, rig.Root.AccessKey, rig.Root.SecretKey),
		}, nil),
	},
}

// encrypted is permissive, so that RocketMQ's broker can register as it does otherwise.
var encrypted = rig.Certificate{Cert: "$RIG/cert.pem", Key: "$RIG/key.pem"}.Settings().With(rig.Settings{
	"tls.server.mode": "permissive", "tls.test.mode.enable": "false",
})

// withTLS is lone, with the driver's connections encrypted.
var withTLS = &setup{
	prepare: func(r *rig.Rig, options *bench.Options) (trustErr error) {
		certificate, err := rig.NewCertificate(r.Dir())
		options.TLS, trustErr = certificate.Trust()
		return errors.Join(err, trustErr)
	},
	start: map[*system]starter{escrowMQ: loneEscrowMQ(encrypted), rocketMQ: loneRocketMQ(nil, encrypted)},
}
