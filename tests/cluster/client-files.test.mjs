// One table of client files. Each goes through Kafka's own tool or kcat, and through kwire, and must get the same verdict.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { basename, dirname } from "node:path";
import { after, describe, test } from "node:test";
import { at, awsKeys, doctor, files, jwt, keys, kinit, providerUrl, sealed, serviceAccount, topicsTool } from "../support/company.mjs";
import { file, start, stopAll, tlsFolder } from "../support/processes.mjs";

after(stopAll);
const tls = await tlsFolder();
const tokenUrl = `${providerUrl}/token`;
const KAFKA = "org.apache.kafka.common";
const PLAIN = `${KAFKA}.security.plain.PlainLoginModule required`;
const KRB5 = "com.sun.security.auth.module.Krb5LoginModule required";
const BEARER = `${KAFKA}.security.oauthbearer.OAuthBearerLoginModule required`;
const HUB = "Endpoint=sb://lab.servicebus.invalid/;SharedAccessKeyName=all;SharedAccessKey=hub-secret=";

const sasl = (mechanism) => `security.protocol=SASL_PLAINTEXT\nsasl.mechanism=${mechanism}\n`;
const overTls = (mechanism) => `security.protocol=SASL_SSL\nssl.truststore.location=${tls}/trust.p12\nssl.truststore.password=changeit\nsasl.mechanism=${mechanism}\n`;
const oldCa = `security.protocol=SSL\nssl.truststore.location=${files}/trust-ca.jks\nssl.truststore.password=changeit\n`;
const oldClient = `ssl.keystore.type=PKCS12\nssl.keystore.location=${files}/client.p12\nssl.keystore.password=changeit\nssl.key.password=changeit\n`;
const noNames = "ssl.endpoint.identification.algorithm=\n";
const apache = (options, url = tokenUrl) => `${sasl("OAUTHBEARER")}sasl.jaas.config=${BEARER} ${options};
sasl.login.callback.handler.class=${KAFKA}.security.oauthbearer.OAuthBearerLoginCallbackHandler\nsasl.oauthbearer.token.endpoint.url=${url}\n`;
const strimzi = (options) => `${sasl("OAUTHBEARER")}sasl.login.callback.handler.class=io.strimzi.kafka.oauth.client.JaasClientOauthLoginCallbackHandler
sasl.jaas.config=${BEARER} \\\n  oauth.client.id="console" \\\n  oauth.token.endpoint.uri="${tokenUrl}" ${options} ;\n`;
const msk = (options = "") => `${overTls("AWS_MSK_IAM")}sasl.jaas.config = software.amazon.msk.auth.iam.IAMLoginModule required ${options};
sasl.client.callback.handler.class = software.amazon.msk.auth.iam.IAMClientCallbackHandler\n`;
const mskBearer = `${overTls("OAUTHBEARER")}sasl.jaas.config=${BEARER};
sasl.login.callback.handler.class=software.amazon.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler
sasl.client.callback.handler.class=software.amazon.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler\n`;
const byKeytab = (name, service = "kafka") => `${sasl("GSSAPI")}sasl.kerberos.service.name=${service}
sasl.jaas.config=${KRB5} useKeyTab=true storeKey=true keyTab="${files}/${name}.keytab" principal="${name}@LAB.TEST";\n`;
const provided = (name, type, password, more = "") => `${sasl("PLAIN")}config.providers=${name}\nconfig.providers.${name}.class=${KAFKA}.config.provider.${type}ConfigProvider
sasl.jaas.config=${PLAIN} username="admin" password="\${${name}:${password}}";\n${more}`;

const [tokenFile, assertionFile] = [file("token", `${jwt()}\n`), file("assertion", jwt())];
const keyFiles = Object.fromEntries(Object.entries(keys).map(([algorithm, key]) => [algorithm, file("key.pem", key)]));
const signed = (algorithm, issuer = "console") =>
  Object.entries({ algorithm, "private.key.file": keyFiles[algorithm], "claim.iss": issuer, "claim.sub": issuer, "claim.aud": tokenUrl, "claim.jti.include": true })
    .map(([key, value]) => `sasl.oauthbearer.assertion.${key}=${value}\n`)
    .join("");
const password = file("password", "admin-secret");
const tickets = await kinit("admin");
const jaasFile = file("jaas.conf", `/* for the **brokers** */\nKafkaServer { ${PLAIN} username="nobody" password="x"; };
KafkaClient{\n  // a comment; with "quotes\n  ${KRB5}\n  useTicketCache=true renewTicket=true serviceName="kafka";\n};\n`);

// A name, the listener, the file, and then `env`, or `fails` with what kwire says.
const JAVA = [
  ["Confluent Cloud's API key", "saslTls", `# Required connection configs\nbootstrap.servers=${at("saslTls")}\n${overTls("PLAIN")}sasl.jaas.config=${PLAIN} username='admin' password='admin-secret';
client.dns.lookup=use_all_dns_ips\nsession.timeout.ms=45000\nacks=all\nschema.registry.url=https://{{ SR_ENDPOINT }}\nbasic.auth.credentials.source=USER_INFO\nbasic.auth.user.info={{ SR_API_KEY }}:{{ SR_API_SECRET }}\n`],
  ["Confluent Cloud's OAuth", "sasl", apache("clientId='console' scope='kafka' clientSecret='client-secret' extension_logicalCluster='lkc-1' extension_identityPoolId='pool-1'")],
  ["a wrong client secret", "sasl", apache("clientId='console' clientSecret='wrong-secret'"), { fails: /gave no token: 401/ }],
  ["Aiven's certificate", "old", `${oldCa}${oldClient}ssl.protocol=TLS\nssl.truststore.type=JKS\n${noNames}`],
  ["Event Hubs' connection string", "saslTls", `${overTls("PLAIN")}sasl.jaas.config=${PLAIN} username="$ConnectionString" password="${HUB}";\n`],
  ["Redpanda's SCRAM, for a user that is not there", "saslTls", `${overTls("SCRAM-SHA-256")}sasl.jaas.config=${KAFKA}.security.scram.ScramLoginModule required username="nobody" password="x-secret";\n`, { fails: /rejected the SCRAM-SHA-256/ }],
  ["Strimzi's client secret", "sasl", strimzi(`oauth.client.secret="client-secret" oauth.scope="kafka" oauth.audience="kafka" oauth.username.claim="sub" oauth.ssl.truststore.location="${tls}/ca.pem" oauth.ssl.truststore.type="PEM"`)],
  ["Strimzi's secret in a variable", "sasl", strimzi(""), { env: { OAUTH_CLIENT_SECRET: "client-secret" } }],
  ["Strimzi's refresh token", "sasl", strimzi('oauth.refresh.token="refresh-secret"')],
  ["Strimzi's password grant", "sasl", strimzi('oauth.password.grant.username="admin" oauth.password.grant.password="admin-secret"')],
  ["Strimzi's access token", "sasl", strimzi(`oauth.access.token="${jwt()}"`)],
  ["Strimzi's assertion", "sasl", strimzi(`oauth.client.assertion.location="${assertionFile}"`)],
  ["MSK's IAM", "saslTls", msk(), { env: awsKeys("ASIAENVI") }],
  ["MSK's IAM by profile", "saslTls", msk('awsProfileName="team" awsDebugCreds=false'), { env: { ...awsKeys("AKIAENVI"), AWS_SECRET_ACCESS_KEY: "wrong-secret", AWS_SHARED_CREDENTIALS_FILE: file("credentials", "[team]\naws_access_key_id=AKIATEAM\naws_secret_access_key=AKIATEAM-secret\n") } }],
  ["MSK's IAM in the wrong region", "saslTls", msk(), { env: { ...awsKeys("AKIAENVI"), AWS_REGION: "us-east-1" }, fails: /Access denied[^]*cluster is in us-east-1/ }],
  ["MSK's OAUTHBEARER", "saslTls", mskBearer, { env: awsKeys("ASIAENVI") }],
  ["Google's managed Kafka", "saslTls", `${overTls("OAUTHBEARER")}sasl.login.callback.handler.class=com.google.cloud.hosted.kafka.auth.GcpLoginCallbackHandler\nsasl.jaas.config=${BEARER};\n`, { env: serviceAccount() }],
  ["a token in a file", "sasl", apache("", `file:${tokenFile}`)],
  ["a client assertion by RS256", "sasl", apache("") + signed("RS256")],
  ["a client assertion by ES256", "sasl", apache('clientId="console"') + signed("ES256")],
  ["a client assertion in a file", "sasl", `${apache("")}sasl.oauthbearer.assertion.file=${assertionFile}\n`],
  ["a client assertion of a stranger", "sasl", apache("") + signed("RS256", "stranger"), { fails: /the assertion's key and claims/ }],
  ["the jwt-bearer grant", "sasl", `${apache("")}${signed("RS256")}sasl.oauthbearer.jwt.retriever.class=${KAFKA}.security.oauthbearer.JwtBearerJwtRetriever\n`],
  ["an unsigned token", "sasl", `${sasl("OAUTHBEARER")}sasl.jaas.config=${BEARER} unsecuredLoginStringClaim_sub="admin";\n`],
  ["a keytab", "sasl", byKeytab("admin")],
  ["a keytab, to an IP address", "sasl", byKeytab("admin"), { host: "127.0.0.1" }],
  ["a keytab that is out of date", "sasl", byKeytab("stale"), { fails: /not the one that the KDC has for stale@LAB.TEST[^]*Export the keytab again/ }],
  ["a wrong service name", "sasl", byKeytab("admin", "kafak"), { fails: /does not know the service principal kafak\/localhost@LAB.TEST/ }],
  ["a JAAS file with a ticket cache", "sasl", "security.protocol=SASL_PLAINTEXT\n", { env: { KRB5CCNAME: tickets, KAFKA_OPTS: `-Djava.security.auth.login.config=${jaasFile}` } }],
  ["no ticket in the cache", "sasl", `${sasl("GSSAPI")}sasl.jaas.config=${KRB5} useTicketCache=true doNotPrompt=true serviceName=kafka;\n`, { fails: /ticket cache cannot be read[^]*Run kinit/ }],
  ["a variable", "sasl", provided("env", "EnvVar", "PASSWORD"), { env: { PASSWORD: "admin-secret" } }],
  ["a variable that is not allowed", "sasl", provided("env", "EnvVar", "PASSWORD", "config.providers.env.param.allowlist.pattern=^KAFKA_.*\n"), { env: { PASSWORD: "admin-secret" }, fails: /PASSWORD is outside/ }],
  ["a key of a file", "sasl", provided("file", "File", `${file("secrets", "other=x\nadmin: admin-secret\n")}:admin`)],
  ["a file of a folder", "sasl", provided("dir", "Directory", `${dirname(password)}:${basename(password)}`)],
  ["a provider that is not declared", "sasl", `${sasl("PLAIN")}sasl.jaas.config=${PLAIN} username="admin" password="\${env:PASSWORD}";\n`, { env: { PASSWORD: "admin-secret" }, fails: /config.providers lacks env/ }],
  ["X.509 v1 on both sides", "old", oldCa + oldClient],
  ["a name in the CN, by IP address", "old", oldCa + oldClient, { host: "127.0.0.1", fails: /not for the host name 127.0.0.1/ }],
  ["keytool's own certificate", "own", `security.protocol=SSL\nssl.truststore.location=${files}/trust-own.jks\nssl.cipher.suites=TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384\n`],
  ["keytool's own certificate, not trusted", "own", oldCa + noNames, { fails: /not signed by a CA that is trusted/ }],
  ["another host's certificate, with our name in its CN", "elsewhere", oldCa, { fails: /not for the host name localhost/ }],
  ["another host's certificate, with no check of names", "elsewhere", oldCa + noNames],
  ["X.509 v1 from a stranger, with no check of names", "old", `security.protocol=SSL\nssl.truststore.location=${files}/trust-own.jks\n${oldClient}${noNames}`, { fails: /not signed by a CA that is trusted/ }],
  ["X.509 v1 signed by a certificate that is no CA", "forged", oldCa + noNames, { fails: /not signed by a CA that is trusted/ }],
];

const kcatClient = `ssl.key.location=${files}/client.key\nssl.certificate.location=${files}/client.pem\n`;
const KCAT = [
  ["Aiven's kcat.config", "old", `bootstrap.servers=${at("old")}\nsecurity.protocol=ssl\n${kcatClient}ssl.ca.location=${files}/ca.pem\n`],
  ["a folder of CAs", "old", `security.protocol=ssl\n${kcatClient}ssl.ca.location=${files}/hashed\n`],
  ["a folder that was never rehashed", "old", `security.protocol=ssl\n${kcatClient}ssl.ca.location=${files}\n`, { fails: /run openssl rehash/ }],
  ["no verification, with the right CA", "elsewhere", `security.protocol=ssl\nssl.ca.location=${files}/ca.pem\nenable.ssl.certificate.verification=false\n`],
  ["Event Hubs' connection string", "saslTls", `security.protocol=SASL_SSL\nssl.ca.location=${tls}/ca.pem\nsasl.mechanism=PLAIN\nsasl.username=$ConnectionString\nsasl.password=${HUB}\n`],
  ["a keytab", "sasl", `${sasl("GSSAPI")}sasl.kerberos.service.name=kafka\nsasl.kerberos.keytab=${files}/admin.keytab\nsasl.kerberos.principal=admin\n`, { env: { KRB5CCNAME: file("tickets") } }],
  ["a ticket cache", "sasl", "security.protocol=SASL_PLAINTEXT\nsasl.kerberos.min.time.before.relogin=0\n", { env: { KRB5CCNAME: tickets } }],
  ["an unsigned token", "sasl", `${sasl("OAUTHBEARER")}enable.sasl.oauthbearer.unsecure.jwt=true\nsasl.oauthbearer.config=principal=admin scope=kafka\n`],
];

const allowed = [tokenUrl, `file:${tokenFile}`, tokenFile, assertionFile, ...Object.values(keyFiles)];
// The timeouts only shorten the wait of a file that fails.
const byJava = (bootstrap, config, env) => topicsTool(bootstrap, file("client.properties", `${readFileSync(config)}\nrequest.timeout.ms=15000\ndefault.api.timeout.ms=15000\n`), env, allowed);
const byKcat = (bootstrap, config, env) => start("kcat", ["-F", config, "-b", bootstrap, "-L", "-m", "6"], { env: { ...sealed, ...env } });

for (const [peer, table, run] of [["Kafka's tool", JAVA, byJava], ["kcat", KCAT, byKcat]]) {
  describe(`as ${peer}`, { concurrency: 2 }, () => {
    for (const [name, listener, text, { env, fails, host } = {}] of table) {
      test(name, async () => {
        const [bootstrap, config] = [at(listener, host), file("client.properties", text)];
        const theirs = await run(bootstrap, config, env).ended;
        assert.equal(theirs.status === 0, !fails, theirs.all.slice(-1500));
        const { ok, said } = await doctor(["--bootstrap", bootstrap, "--command-config", config], env);
        assert.equal(ok, !fails, said);
        assert.match(said, fails ?? /Nothing is wrong/);
      });
    }
  });
}
