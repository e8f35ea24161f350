"""The shapes of providers' tokens, as their vendors describe them. This file is data for `tokens`.

A shape is an RE2 pattern that ends in an alphabet and a length: `{n}` if fixed, `{n,}` if not. `\\b` opens a shape
whose prefix could be the end of a word. What stands before a `‖` is needed to know the token, but is left readable.
"""

A = "[A-Za-z0-9]"
U = "[A-Za-z0-9_-]"  # base64url, RFC 4648 section 5
B = "[A-Za-z0-9+/=]"  # base64, RFC 4648 section 4
D = "[A-Za-z0-9_.-]"
X = "[A-Za-z0-9+/=_-]"
H = "[0-9a-fA-F]"
L = "[a-z0-9]"
UUID = "[0-9a-fA-F-]{36}"

FORGES = {
    "github": f"gh[pousr]_{A}{{36}}",
    "github_fine_grained": "github_pat_[A-Za-z0-9_]{82}",
    "gitlab": f"glpat-{D}{{20,}}",
    "gitlab_service": f"gl(?:dt|rt|rtr|cbt|ptt|ft|imt|agent|oas|soat|ffct|wt)-{D}{{20,}}",
    "gitlab_runner_registration": f"GR1348941{U}{{20,}}",
    "bitbucket_app_password": rf"\bATBB{A}{{32,}}",
    "bitbucket_data_center": f"BBDC-{B}{{40,}}",
    "atlassian": f"AT[AC]TT3{X}{{40,}}",
    "azure_devops": rf"\b{A}{{52}}JQQJ9{A}{{27}}",
    "sourcegraph": "sgp_[0-9a-zA-Z_]{40,}",
    "circleci": "CCI(?:PAT|PRJ)_[A-Za-z0-9_]{40,}",
    "buildkite": f"bk(?:ua|aa|ct|pt|ar)_{U}{{40,}}",
    "sonar": rf"\bsq[uap]_{H}{{40}}",
    "harness": rf"\b[ps]at\.{U}{{22}}\.{H}{{24}}\.{A}{{20}}",
    "octopus": r"\bAPI-[A-Z0-9]{29,}",
}
CLOUDS = {
    "aws_access_key": r"\b(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}",
    "aws_session": rf"\b(?:IQoJb3JpZ2lu|F[wQ]oGZXIvYXdz){B}{{60,}}",
    "aws_bedrock": rf"\b(?:ABSK|bedrock-api-key-){B}{{60,}}",
    "amazon_mws": rf"amzn\.mws\.{UUID}",
    "amazon_login": rf"Atz[ar]\|{U}{{40,}}",
    "google_api_key": rf"\bAIza{U}{{35}}",
    "google_client_secret": f"GOCSPX-{U}{{28}}",
    "google_access": rf"\bya29\.{D}{{30,}}",
    "google_refresh": rf"\b1//0{U}{{40,}}",
    "firebase_messaging": f"AAAA{U}{{7}}:APA91{U}{{60,}}",
    "azure_client_secret": "[A-Za-z0-9_~.-]{3}[78]Q~[A-Za-z0-9_~.-]{31,}",
    "azure_storage": f"AccountKey=‖{B}{{40,}}",
    "alibaba": rf"\bLTAI{A}{{16,}}",
    "tencent": rf"\bAKID{A}{{32}}",
    "yandex_cloud": rf"\bAQVN{U}{{35,}}",
    "digitalocean": f"do[opr]_v1_{H}{{64}}",
    "cloudflare": rf"\bcf(?:k|ut|at)_{A}{{40,}}",
    "cloudflare_origin": rf"\bv1\.0-{H}{{24}}-{H}{{100,}}",
    "heroku": f"HRKU-{U}{{36,}}",
    "fly": rf"\b(?:fo1_|fm[12][ar]?_){X}{{40,}}",
    "netlify": rf"\bnf[pcoub]_{A}{{36}}",
    "vercel": rf"\bvc[pikar]_{A}{{24,}}",
    "render": rf"\brnd_{A}{{28,}}",
    "scaleway": r"\bSCW[A-Z0-9]{17}",
    "tailscale": f"tskey-{U}{{20,}}",
    "vault": rf"\bhv[sbr]\.{U}{{24,}}",
    "terraform_cloud": rf"{A}{{14}}\.atlasv1\.{X}{{60,}}",
    "pulumi": rf"\bpul-{H}{{40}}",
    "doppler": rf"\bdp\.(?:pt|st|ct|sa|scim|audit)\.{D}{{40,}}",
    "onepassword_service": f"ops_eyJ{X}{{60,}}",
    "onepassword_secret_key": r"\bA3-[A-Z0-9]{6}-[A-Z0-9-]{30,}",
    "databricks": rf"\bdapi{H}{{32}}",
    "planetscale": f"pscale_(?:tkn|pw|oauth)_{D}{{32,}}",
    "supabase": rf"\b(?:sbp_|sb_secret_){U}{{30,}}",
    "neon": rf"\bnapi_{L}{{50,}}",
    "aiven": f"AVNS_{U}{{16,}}",
    "grafana": rf"\b(?:glsa_|glc_|eyJrIjoi){X}{{32,}}",
    "new_relic": f"NR(?:AK|AA|II|IQ|RA)-{U}{{27,}}",
    "dynatrace": rf"dt0[a-z][0-9]{{2}}\.{A}{{24}}\.{A}{{64}}",
    "sentry": f"sntry[sua]_{X}{{40,}}",
    "posthog": rf"\bph[xs]_{A}{{40,}}",
    "launchdarkly": rf"\b(?:api|sdk)-{H}{{8}}-[0-9a-f-]{{27}}",
    "prefect": rf"\bpn[ub]_{A}{{36}}",
    "mapbox": rf"\b[st]k\.eyJ{D}{{40,}}",
    "okta": f"SSWS ‖00{U}{{40}}",
}
AI = {
    "anthropic": f"sk-ant-{U}{{32,}}",
    "openai": f"sk-(?:proj|svcacct|admin|None)-{U}{{32,}}",
    "openrouter": f"sk-or-v1-{H}{{64}}",
    "langfuse": f"sk-lf-{UUID}",
    "secret_key": rf"\bsk[-_]{A}{{28,}}",  # OpenAI's first format, DeepSeek, ElevenLabs and many more
    "hugging_face": rf"\b(?:hf|api_org)_{A}{{34}}",
    "replicate": rf"\br8_{A}{{37}}",
    "groq": rf"\bgsk_{A}{{52}}",
    "xai": rf"\bxai-{A}{{60,}}",
    "perplexity": f"pplx-{A}{{48}}",
    "cerebras": rf"\bcsk-{L}{{48}}",
    "nvidia": f"nvapi-{U}{{60,}}",
    "fireworks": rf"\bfw_{A}{{24}}",
    "together": f"tgp_v1_{U}{{40,}}",
    "pinecone": "pcsk_[A-Za-z0-9_]{50,}",
    "langsmith": "lsv2_(?:pt|sk)_[0-9a-f_]{40,}",
    "llama_cloud": rf"\bllx-{A}{{44,}}",
    "jina": rf"\bjina_{U}{{56,}}",
    "tavily": f"tvly-{U}{{32,}}",
    "firecrawl": rf"\bfc-{H}{{32}}",
    "weights_and_biases": "wandb_v1_[A-Za-z0-9_]{60,}",
    "apify": f"apify_api_{A}{{36}}",
}
PAYMENT = {
    "stripe": f"[sr]k_(?:live|test|prod|org)_{A}{{20,}}",
    "stripe_webhook": f"whsec_{B}{{24,}}",
    "square": rf"sq0(?:atp|csp|csb)-{U}{{22,}}",
    "square_access": rf"\bEAAA[El]{U}{{59}}",
    "braintree": rf"access_token\$(?:production|sandbox)\${L}{{16}}\${H}{{32}}",
    "paypal": rf"\bA21AA{U}{{60,}}",
    "shopify": f"shp(?:at|ca|pa|ss)_{H}{{32}}",
    "razorpay": f"rzp_(?:live|test)_{A}{{14,}}",
    "flutterwave": "FLWSECK(?:_TEST)?-[0-9a-hX-]{12,}",
    "plaid": f"access-(?:sandbox|development|production)-{UUID}",
    "mollie_gocardless": rf"\b(?:live|test)_{A}{{30,}}",
    "paddle": "pdl_(?:live|sdbx)_apikey_[A-Za-z0-9_]{40,}",
    "mercado_pago": "APP_USR-[0-9a-f-]{36,}",
    "woocommerce": rf"\bcs_{H}{{40}}",
    "easypost": rf"\bEZ[AT]K{A}{{54}}",
    "shippo": f"shippo_(?:live|test)_{H}{{40}}",
    "duffel": f"duffel_(?:live|test)_{U}{{43}}",
}
CHAT_AND_WORK = {
    "slack": rf"xox(?:e\.xox)?[abcdeoprs]-{U}{{20,}}",
    "slack_app": f"xapp-[0-9]-{U}{{20,}}",
    "discord_bot": rf"\b[MNO]{U}{{23,25}}\.{U}{{6}}\.{U}{{27,}}",
    "telegram_bot": f"[0-9]{{8,10}}:A{U}{{34}}",
    "twilio": rf"\b(?:SK|AC){H}{{32}}",
    "meta": rf"\bEAA[B-Za-z]{A}{{80,}}",
    "x_bearer": r"\bAAAAAAAAAAAAAAAAAAAAA[B-Za-z0-9][A-Za-z0-9]{5}AAAA[A-Za-z0-9%]{60,}",
    "matrix": r"\bsyt_[A-Za-z0-9_]{30,}",
    "notion": rf"\b(?:ntn|secret)_{A}{{43,}}",
    "linear": f"lin_(?:api|oauth)_{A}{{40,}}",
    "airtable": rf"\bpat{A}{{14}}\.{H}{{64}}",
    "asana": rf"\b[12]/[0-9]{{16}}(?:/[0-9]{{16}})?:{H}{{32}}",
    "trello": rf"\bATTA{H}{{64,}}",
    "figma": rf"\bfig[dour]_{U}{{40,}}",
    "dropbox": rf"\bsl\.(?:u\.)?{U}{{100,}}",
    "hubspot": f"pat-(?:na|eu|ap)[0-9]-{UUID}",
    "salesforce": rf"\b00D{A}{{12}}!{D}{{60,}}",
    "postman": "PMAK-[0-9a-fA-F-]{59}",
    "contentful": f"CFPAT-{U}{{43}}",
    "typeform": r"\btfp_[A-Za-z0-9_]{40,}",
    "readme": f"rdme_{L}{{70}}",
    "frame_io": f"fio-u-{X}{{64}}",
    "adobe": rf"\bp8e-{U}{{32}}",
    "zoho": rf"\b1000\.{H}{{32}}\.{H}{{32}}",
}
MAIL = {
    "sendgrid": rf"\bSG\.{U}{{16,32}}\.{U}{{43}}",
    "mailgun": rf"\b(?:pub)?key-{L}{{32}}",
    "mailgun_signing": rf"\b{H}{{32}}-{H}{{8}}-{H}{{8}}",
    "mailchimp": f"{H}{{32}}-us[0-9]{{1,}}",
    "mandrill": rf"\bmd-{A}{{22}}",
    "brevo": f"x(?:key|smtp)sib-{U}{{64,}}",
    "resend": rf"\bre_{A}{{8}}_{A}{{24}}",
    "postkeep": f"pkt_{A}{{40}}",
    "mailersend": rf"\bmlsn\.{H}{{64}}",
    "klaviyo": rf"\bpk_{H}{{34}}",
    "fastmail": r"\bfm[ua]1-[0-9a-f-]{40,}",
}
REGISTRIES = {
    "npm": rf"\bnpm_{A}{{36}}",
    "pypi": f"pypi-Ag{U}{{50,}}",
    "rubygems": f"rubygems_{H}{{48}}",
    "nuget": rf"\boy2{L}{{43}}",
    "crates_io": rf"\bcio{A}{{32}}",
    "docker_hub": f"dckr_[po]at_{U}{{27,}}",
    "artifactory": rf"\b(?:AKCp|cmVmdGtu){A}{{56,}}",
    "clojars": f"CLOJARS_{L}{{60}}",
    "deno": rf"\bdd[po]_{A}{{36}}",
}
WEBHOOKS = {
    "slack_webhook": r"hooks\.slack\.com/(?:services|workflows|triggers)/‖[A-Za-z0-9/]{36,}",
    "discord_webhook": rf"discord(?:app)?\.com/api/(?:v[0-9]/|v1[0-9]/)?webhooks/‖[0-9]{{15,20}}/{U}{{40,}}",
    "teams_webhook": r"office(?:365)?\.com/webhook(?:b2)?/‖[A-Za-z0-9@/_-]{60,}",
    "zapier_webhook": r"hooks\.zapier\.com/hooks/catch/‖[A-Za-z0-9/]{10,}",
    "ifttt_webhook": rf"/with/key/‖{U}{{20,}}",
    "make_webhook": rf"hook\.{L}{{2,4}}\.make\.com/‖{L}{{32}}",
}
STANDARDS = {
    "jwt": rf"eyJ{U}{{8,}}\.{D}{{24,}}",  # RFC 7519 section 3; also one that is cut short, or encrypted
    "paseto": rf"\bv[1-4]\.(?:local|public)\.{D}{{40,}}",
}
TOKENS = FORGES | CLOUDS | AI | PAYMENT | CHAT_AND_WORK | MAIL | REGISTRIES | WEBHOOKS | STANDARDS

# What is looked for first, for shapes whose opening is too common in text that has lost its spaces.
TRIGGERS = {
    "azure_devops": "JQQJ9",
    "azure_client_secret": "[78]Q~",
    "terraform_cloud": r"\.atlasv1\.",
    "harness": rf"\.{H}{{20}}",
    "airtable": rf"\.{H}{{20}}",
    "salesforce": f"00D{A}*!",
    "resend": f"re_{A}{{8}}_",
    "mollie_gocardless": f"(?:live|test)_{A}{{8}}",
    "discord_bot": rf"[^w]w?\.{U}{{6}}\.{U}{{4}}",
    "telegram_bot": "[0-9]{5}:A",
    "okta": "SSWS00",
    "asana": "[12]/[0-9]{9}",
    "mailgun_signing": f"{H}-{H}{{8}}-",
    "mailchimp": f"{H}-us[0-9]",
    "crates_io": "cio[a-z]{0,8}[0-9A-Z]",
}

# Keys that come without armour. The base64 prefixes encode each structure's fixed opening bytes.
PRIVATE_KEYS = {
    "age_key": "AGE-SECRET-KEY-1[A-Z0-9]{58}",
    "openssh_key_body": f"b3BlbnNzaC1rZXktdjE{B}{{40,}}",
    "rsa_key_body": f"MII{B}{{3}}IBA(?:AK[BC]|DANBgkqhkiG9w0BAQEFAAS){B}{{40,}}",
    "encoded_pem_key": f"LS0tLS1CRUdJTiB(?:QUklWQVRF|SU0EgUFJJVkFUR|FQyBQUklWQVRF|PUEVOU1NIIFBSSVZBVEU){B}{{40,}}",
    "wallet_key": rf"\b[xyz]prv{A}{{107}}",
}
