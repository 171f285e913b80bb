package secret_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/daytwo/daytwo/internal/secret"
	"github.com/daytwo/daytwo/internal/testkit"
)

// check takes texts in which «this» is what must be hidden, and no more.
func check(t *testing.T, hide func(string) string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		want, rest := "", text
		for strings.Contains(rest, "«") {
			shown, _, _ := strings.Cut(rest, "«")
			_, rest, _ = strings.Cut(rest, "»")
			want += shown + secret.Hidden
		}
		want += rest
		got := hide(strings.NewReplacer("«", "", "»", "").Replace(text))
		if again := hide(got); got != want || again != want {
			t.Errorf("%s\n  got %s\n then %s", text, got, again)
		}
	}
}

func TestTextHidesWhatAMessageQuotes(t *testing.T) {
	check(t, secret.Text,
		`proxyconnect http://«me:hunter2»@proxy:3128: refused`,
		`http://«me:p@ss/w?rd#1»@proxy:3128`,
		`https://«ghtoken»@github.com/a/b.git`,
		`https://a:2379,https://«me:hunter2»@b:2379`,
		`mysql://«me:hunter2»@tcp(db:3306)/k3s`,
		`the proxy «me:hunter2»@proxy:3128 is down`,
		`Get "https://a.blob.core.windows.net/b?«sv=1&sig=hunter2»": EOF`,
		`see https://a/b?«hunter2».`,
		`https://a/b#«access_token=hunter2»`,
		`https://hooks.slack.com/services/«T0/B0/hunter2»`,
		`AccountName=shop;AccountKey=«aHVudGVyMg==» was refused`,
		`sent Bearer «hunter2» and Basic «aHVudGVyMg==».`,
		`Authorization: «Token hunter2»`,
		`sent Token «9944b0919c62», ApiKey «aWQ6a2V5==» and Splunk «550e8400-e29b-41d4».`,
		`SharedKey «shop:aHVudGVyMg==» was refused`,
		`Digest «username="me", response="hunter2"»`,
		`X-Vault-Token: «hunter2»`,
		`curl -fsSu me:«hunter2» https://a/b`,
		`curl https://a/b --proxy-user "me:«hunter2»"`,
		`--vpn-auth=name=tailscale,joinKey=«hunter2»`,
		`--client-secret=«hunter2» --v=2`,
		`DB_PASS="«two words»" next`,
		`{"user":"me","password":"«a \"b\" c»","port":1}`,
		`"{\"token\":\"«hunter2»\"}"`,
		"a «-----BEGIN EC PRIVATE KEY-----\nhunter2\n-----END EC PRIVATE KEY-----» b",
		`«eyJhbGciOiJIUzI1NiJ9.eyJhIjoxfQ.hunter2» has expired`,
		`token-abcde:«b2c4d5f6g7h8j9k2l4m5n6p7q8»`,
		`«K10aaaaaaaaaaaaaaaaaaaaaaaa::server:hunter2»`,
	)
}

func TestTextLeavesSentencesAlone(t *testing.T) {
	check(t, secret.Text,
		`listing secrets: secrets is forbidden: User "system:serviceaccount:a:b" cannot list resource "secrets"`,
		`GET /v3/cloudcredentials: 403 Forbidden`,
		`Secret/fleet-default/bootstrap-token: add its machine ID`,
		`--allow ForeignCredential=CloudCredential/aws`,
		`feature-gates=BoundServiceAccountToken=true,CSIMigrationAWS=false`,
		`--kubeconfig=/etc/kubernetes/admin.conf`,
		`secretKey=${AWS_SECRET_ACCESS_KEY}`,
		`arn:aws:sts::1:assumed-role/admin/me@example.com`,
		`registry:5000/pause:3.9@sha256:abc and oci://registry:5000/chart@sha256:abc`,
		`https://collector:4317/a@b, me@example.com and git@github.com:a/b`,
		`Token validation failed: Token token-x7k2p has expired, as has the Token kubeconfig-u-b4qkhsnliz`,
		`AWS EC2, AWS us-east-1, Digest sha256:0a1b2c3d4e and OAuth 2.0`,
		`a bearer token, and the Basic SKU`,
		`is it https://rancher.example.com? Then go on.`,
		`dedicated=gpu:NoSchedule`,
		`curl -u me:$TOKEN https://a:8443/b | docker run -u 1000:1000 a`,
	)
}

func TestFlagsAndURLs(t *testing.T) {
	check(t, secret.Flag,
		`--token=«a b,c»`, `oidc-client-secret=«hunter2»`, `v=2`, `--anonymous-auth=false`, `authorization-mode=Node,RBAC`,
		`token-auth-file=/etc/tokens.csv`, `image-credential-provider-config=/etc/ecr.yaml`, `v=2 --password «hunter2»`,
		`service-account-max-token-expiration=24h`, `etcd-servers=https://«me:hunter2»@etcd`, `password=«/a/b»`, `--profiling`,
		`authentication-token-webhook-version=v1`, `legacy-service-account-token-clean-up-period=8760h`, `ipsecKey=«hunter2»`,
		`concurrent-serviceaccount-token-syncs=5`, `configMapAndSecretChangeDetectionStrategy=Watch`)
	check(t, secret.URL, `http://«me:12/3»@proxy:3128`, `«me:hunter2»@proxy`, `https://a/b?«sig=1»`, `https://«a/b?sig=1&to=me@b»`, `proxy:3128`, ``)
}

func TestTreesKeepWhatIsOrdinary(t *testing.T) {
	encoded := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	hide := func(text string) string {
		var tree map[string]any
		testkit.NoError(t, yaml.Unmarshal([]byte(text), &tree))
		before := testkit.JSON(t, tree)
		shown := testkit.JSON(t, secret.Tree(tree))
		testkit.Equal(t, testkit.JSON(t, tree), before)
		return shown
	}
	for _, text := range []string{
		`{password: «hunter2», pin_pass: «1234», user: me, port: 443, tlsSecretName: tls, existingSecret: db}`,
		`{credentials: {name: aws, id: one, value2: «hunter2», more: [«hunter2»], enabled: true}}`,
		`agentEnvVars: [{name: ANYTHING, value: «hunter2»}, {name: NO_PROXY, value: "a,b"}, {name: HTTP_PROXY, value: "«a:b»@c"}]`,
		`{env: {LICENCE: «hunter2», PIN: «1234», LOG_LEVEL: debug, FLAG: "true", WARM_IP_TARGET: "5"}, environment: production}`,
		`{kube-apiserver-extra-env: ["ANY=«hunter2»", TZ=UTC], extraEnv: [{name: A, valueFrom: {secretKeyRef: {name: a, key: b}}}]}`,
		`{headers: [{name: X-Api-Key, value: «hunter2»}], sysctls: [{name: net.core.somaxconn, value: "1024"}]}`,
		`args: [--password, «hunter2», --port, "80", --use-token, --verbose, "--api-key=«hunter2»"]`,
		`{storage: "AccountName=shop;AccountKey=«a b;c»", note: "password: «two words»", image: "a/external-secrets:v1"}`,
		`{unnamed: «wJalrXUtnFEMI/K7MDENG/bPxRfiCYz9aB3kLmQ7», role: eksctl-prod-NodeInstanceRole-Xy7AbC9dEf2G, id: ami-0a1b2c3d4e5f67890a1b2c3d}`,
		`{a: "«x: 1\ntoken: hunter2\n»", b: "x: 1\ntoken_file: /var/run/token\n", c: "«kind: Secret\ndata: {a: b}\n»"}`,
		`{a: "«env:\n- name: ANY\n  value: hunter2\n»", b: "«[OUTPUT]\n  HTTP_Passwd hunter2\n»", c: "«key: 1\nprivateKey: |\n  hunter2\n»"}`,
		`{a: «` + encoded("password: hunter2\n") + `», b: ` + encoded("#cloud-config\npackages: [jq]\n") + `}`,
		`{a: "Token «xyz»", b: "token «hunter2»", c: "APIKEY «hunter»", d: "SSWS «00a-b_c»", e: "basic «bWU6aHVudGVyMg==»", f: "X-Own: Token «xyz»"}`,
		`{a: "Key «4f9c2b7a1e»", b: "Bot «MTk4NjIy.Cl2FMQ»", c: ["--header=Token «xyz»"], d: "«x: 1\nheader: 'Token xyz'\n»", e: "Negotiate «YIIabc»"}`,
		`{a: Token expired, b: token bucket, c: Token of the team, d: Splunk forwarder, e: Key rotation, f: basic plan, g: OAuth proxy, h: "Token ${T}"}`,
		`{secrets-store-csi-driver: {interval: 2m}, cloud-provider-config: "secret://a:b", token: "${TOKEN}", topologyKey: zone}`,
	} {
		var want map[string]any
		hidden := text
		for strings.Contains(hidden, "«") {
			hidden = hidden[:strings.Index(hidden, "«")] + secret.Hidden + hidden[strings.Index(hidden, "»")+len("»"):]
		}
		testkit.NoError(t, yaml.Unmarshal([]byte(hidden), &want))
		testkit.Equal(t, hide(strings.NewReplacer("«", "", "»", "").Replace(text)), testkit.JSON(t, want))
		testkit.Equal(t, hide(hidden), testkit.JSON(t, want))
	}
}

func TestAnErrorKeepsItsCause(t *testing.T) {
	err := secret.Error(fmt.Errorf("https://me:hunter2@a: %w", io.EOF))
	testkit.ErrorIs(t, err, io.EOF, "https://(hidden)@a: EOF")
	testkit.Lacks(t, fmt.Sprintf("%v %+v %#v", err, err, err), "hunter2")
	testkit.NoError(t, secret.Error(nil))
	plain := errors.New("no secret")
	testkit.Equal(t, fmt.Sprintf("%p", secret.Error(plain)), fmt.Sprintf("%p", plain))
}

func TestAReplyThatRepeatsPartOfASecretLosesIt(t *testing.T) {
	sent := secret.Within(map[string]any{"args": []any{"token=hunter2"}, "zone": "west"})
	testkit.Equal(t, secret.Without(`"hunter2" is not valid in west`, sent...), `"(hidden)" is not valid in west`)
}
