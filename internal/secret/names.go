package secret

import (
	"regexp"
	"strings"

	"k8s.io/utils/lru"
)

// secretNoun is what the name of a secret ends in.
const secretNoun = `(?:passw(?:or)?ds?|passphrase|(?:root|admin|db|user|bind)pass|secrets?|tokens?|credentials?|kubeconfig|` +
	`(?:api|private|licen[cs]e|encryption|account|access|secret|shared|signing|master|client|auth|app|session|hmac|` +
	`subscription|routing|integration|storage|write|join|ipsec)[-_]?keys?|authorization|connection[-_]?string|signature|cookie)`

var (
	secretKey = regexp.MustCompile(`(?i)passw|passphrase|secret|token|credential|kubeconfig|` + secretNoun + `$|` +
		`(api|private|licen[cs]e|encryption|account)[-_]?key|key[-_]?(contents?|json)$|client-key-data|^(ssh|tls)[-_]?key$|\.key$|auth$|` +
		`(^|[-_.])(pass|pwd|pw|psk|sas|sig|dsn|creds)$|(?-i:[a-z](Pass|Pwd|Psk|PSK|Dsn|DSN|Creds))$|` +
		`encodedjson|dockerconfigjson|stackscriptdata|^cloud-provider-config\+?$|/applied$|/last-applied`)
	// pointerKey says where a secret is or how it is used, such as tlsSecretName. "[...]" is a list item.
	pointerKey = regexp.MustCompile(`(?i)(name|namespace|ref|path|group|provider|driver|ttl|timeout|interval|duration|expiration|` +
		`period|version|strategy|syncs|issuer|audiences?|type|mode|enabled|existing\w*secret\w*|imagepullsecrets)$|^httpTokens$|^\[|id$`)
	// vaultID is a secret, although it is called an ID.
	vaultID = regexp.MustCompile(`(?i)^(vault_?)?secret[-_]?id$`)
	// harmlessVariable holds the variables of Rancher's agents, RKE2, K3s and the AWS VPC CNI, and the usual settings.
	harmlessVariable = regexp.MustCompile(`(?i)^((\w+_)?(https?|all|no)_proxy|tz|lang|lc_\w+|path|home|go(maxprocs|memlimit|gc|debug)|` +
		`\w*(log_?level|log_?format|debug|region|namespace)|ssl_cert_(dir|file)|(cluster|node)_name|kubernetes_service_(host|port)|` +
		`cattle_(server|features|ca_checksum|agent_(var_dir|config_dir|bin_prefix|\w+_url))|install_(rke2|k3s)_\w+|` +
		`(aws_vpc|aws_external|aws_manage|warm|enable|disable|eni_config)_\w+|\w+_enforcing_mode|` +
		`additional_eni_tags|cluster_endpoint|ip_cooldown_period|max_eni|minimum_ip_target|pod_mtu)$`)
	// environmentKey holds variables: as a map, as a list of names and values, or as NAME=VALUE.
	environmentKey = regexp.MustCompile(`(?i)(^|[-_.]|extra|engine|agent)(envs?|env[-_]?var(iable)?s|environment([-_]?variables)?)\+?$|(?-i:[a-z]Envs?(Vars)?)$`)
)

// Key reports whether a field or a flag of this name holds a secret.
func Key(name string) bool {
	if !mayBeKey(name) {
		return false
	} else if secret, known := judgedKeys.Get(name); known {
		return secret.(bool)
	}
	secret := judgeKey(name)
	judgedKeys.Add(strings.Clone(name), secret)
	return secret
}

// judgeKey remembers nothing, so it is the one for a word that may be part of a value.
func judgeKey(name string) bool {
	return secretKey.MatchString(name) && (!pointerKey.MatchString(name) || vaultID.MatchString(name))
}

// judgedKeys saves much of the work of planning: the same few names come in every object.
var judgedKeys = lru.New(1024)

// mayBeKey spares most names, and most lines of a large plan, the regular expressions.
func mayBeKey(text string) bool {
	return containsAny(strings.ToLower(text), "pass", "secret", "token", "cred", "key", "auth", "config", "string", "sig", "cookie",
		"pw", "psk", "sas", "dsn", "json", "data", "applied")
}

func containsAny(text string, parts ...string) bool {
	for _, part := range parts {
		if strings.Contains(text, part) {
			return true
		}
	}
	return false
}
