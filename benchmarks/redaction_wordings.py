"""Wordings for benchmarks.redaction, by kind of secret. `{}` is the secret; `SUBJECT ⇒ BODY` also sets the subject.

The prose wordings are held out: a model wrote them after the rules were frozen, and no rule has been changed for them.
Whoever mends a rule for one of them has to replace them all. The wordings that rules were made for are in the tests.
"""


def _each(block):
    return [line.strip().replace("¶", "\n") for line in block.strip().splitlines()]


AROUND_A_FORMAT = _each("""
    Here it is: {}
    I pasted {} into the form and it was refused.
    Could you try again with {}?
    Anbei wie besprochen:¶¶{}¶¶Gruß
    VALUE="{}"
    Re: {} ⇒ See the subject line.
""")
CARDS = _each("""
    Please charge {} and send me the receipt.
    Visa, number {}, good until 08/29
    Meine Kreditkarte: {}
    Voici ma carte : {}
    Paga con {}, gracias.
""")
IBANS = _each("""
    Please wire the deposit to {} by Friday.
    IBAN: {}
    Bitte überweisen auf {}, Verwendungszweck Miete.
    Numer konta: {}
""")
SSNS = _each("""
    My social is {}, for the form.
    SSN: {}
""")
PESELS = ["Mój PESEL to {}."]
DNIS = ["Mi DNI es {}, por si lo necesitas."]
GERMAN_TAX_IDS = ["Meine Steuer-ID lautet {}."]
NIRS = ["Mon numéro de sécurité sociale est le {}."]
BASIC = ["Authorization: Basic {}", 'curl -H "Authorization: Basic {}" https://api.shop.example/v1']
BEARER = ["Authorization: Bearer {}", "authorization: token {}", "X-Api-Key: {}"]
URL_PASSWORDS = _each("""
    postgresql://app:{}@db.shop.example:5432/app
    Use mongodb+srv://reader:{}@cluster0.shop.example/test?retryWrites=true for now.
    redis://:{}@cache.shop.example:6379/0
    git clone https://kim:{}@git.shop.example/kim/shop.git
    Server=tcp:db.shop.example,1433;Database=app;User ID=app;Password={};Encrypt=True;
""")

PASSWORDS = _each("""
    Morning all, IT rotated the printer password overnight, so use {} from today.
    Your login for the supplier portal is below.¶¶Email: kim@shop.example¶Password: {}
    The laptop's in the top drawer, password is {}
    Initial password (expires after first use): {}
    I zipped the scans. Password's the usual one, {}.
    Here are the staging credentials: user deploy, password {}.
    We've assigned you the following password:¶¶{}
    Quick heads-up that the router admin password is now set to {}.
    REDIS_PASSWORD: "{}"
    Can you check whether the password {} still works?
    New password ⇒ Hi Jo, it's {}. Call me if it doesn't work.
    My keystore passphrase is {} in case anything happens to me.
    The recording is protected. Access password: {}
    As discussed on the phone, your password has been changed to {}
    u: frontdesk¶pw: {}
    The Wi-Fi password at the cottage is {}, and the key is under the mat.
    Enter {} when it asks for the password.
    Welcome aboard! Your username is rpatel and your password is {}.
    Hier ist das Passwort für den Laptop: {}
    Dein Kennwort wurde geändert und lautet jetzt {}.
    Das WLAN-Passwort im Ferienhaus ist {}, der Router steht im Flur.
    Login: verein-kasse¶Kennwort: {}
    Ihr persönliches Passwort für den Kundenbereich lautet „{}“.
    Probier mal {} als Passwort.
    Das Archiv ist verschlüsselt, Passwort ist {}
    Ton mot de passe pour l'intranet est {}.
    Mot de passe du document : {}
    Je t'ai créé un compte, le mot de passe est {} (à changer).
    Votre nouveau mot de passe :¶¶{}
    Essaie avec le mot de passe {}, ça devrait marcher.
    Le mot de passe Wi-Fi a changé, c'est maintenant {}.
    Tu nueva contraseña para la intranet es {}.
    Contraseña del documento: {}
    Te paso la clave del router, es {}
    Su usuario es rlopez y su contraseña es {}.
    Prueba con la contraseña {}, debería funcionar.
    La contraseña temporal que le hemos asignado es: {}
    Hasło do Twojego konta zostało zmienione na {}.
    Hasło do pliku to {}
    Dane do logowania: login biuro, hasło {}.
    Podaję hasło do Wi-Fi: {}
    Spróbuj z hasłem {}, powinno działać.
    Twoje tymczasowe hasło:¶{}
""")
CODES = _each("""
    Your Northwind sign-in code is {}. It will expire in 20 minutes.
    {} is your verification code. For your security, do not share it.
    We received a request to access your account. Enter the code {} to approve it.
    Here's your two-factor code:¶¶{}
    Confirm it's you ⇒ Type the following code into your browser.¶¶{}¶¶It is valid for 5 minutes.
    One-time passcode: {}
    Your card PIN is {}. Memorise it and delete this message.
    Use {} to log in to Northwind.
    Your password reset code is {}.
    Almost there! Your activation code is {}
    Your code: {} ⇒ Enter it in the app to continue.
    To authorise the transfer, use the one-time code {} within 3 minutes.
    Ihr Verifizierungscode ist {}.
    Gib diesen Code ein, um dich anzumelden: {}
    Der Freischaltcode für Ihr Konto: {}
    {} lautet Ihr Code für die Anmeldung.
    Votre code de connexion est {}. Il expire dans 10 minutes.
    Utilisez ce code pour vérifier votre adresse : {}
    Code de validation :¶¶{}
    Le code reçu par SMS est {}.
    Tu código de inicio de sesión es {}.
    Utiliza el código {} para restablecer tu contraseña.
    Este es tu código de un solo uso: {}
    Su PIN temporal es {}.
    Twój kod autoryzacyjny: {}
    Aby się zalogować, podaj kod {}. Kod jest ważny 10 minut.
    Kod aktywacyjny do aplikacji to {}.
    Jednorazowe hasło: {}
""")
RECOVERY_CODES = _each("""
    You generated new recovery codes. Store them with your other important papers.¶¶{}
    Backup verification codes for kim@shop.example:¶{}
    Here are the 2FA backup codes for the shared account, please don't lose them:¶{}
    Deine Ersatzcodes:¶{}
    Vos codes de récupération sont les suivants :¶{}
    Tus códigos de respaldo de un solo uso:¶{}
    Twoje kody zapasowe do logowania:¶{}
""")
LINKS = _each("""
    We got a request to change your password. Continue here: https://shop.example/account/recover/{}
    Log in to Northwind with one click: https://northwind.example/login/email?key={}
    Thanks for registering! Activate your account by visiting https://shop.example/u/{}
    Choose a new password <https://shop.example/p?x={}>
    Your file is here: https://blob.shop.example/docs/contract.pdf?sp=r&se=2027-01-31T00%3A00%3A00Z&sig={}
    Dana invited you to join the Design team. Accept at https://app.shop.example/i/{}
    Verify your email address ⇒ Welcome! Just open this page and you're done.¶https://shop.example/hello/{}
    Sie haben Ihr Passwort vergessen? Hier können Sie es zurücksetzen: https://shop.example/konto/{}
    Mit einem Klick einloggen: https://shop.example/login?token={}
    Confirmez votre adresse e-mail en cliquant sur https://shop.example/ok/{}
    Pour définir votre mot de passe, rendez-vous sur https://shop.example/definir?cle={}
    Pulsa aquí para activar tu cuenta: https://shop.example/alta/{}
    Restablecer contraseña: https://shop.example/rc?u=42&t={}
    Zresetuj hasło tutaj: https://shop.example/r/{}
    Kliknij w link, aby się zalogować: https://shop.example/wejdz/{}
""")
KEYS = _each("""
    I created an API key for the reporting job: {}
    auth_token = "{}"
    The client secret for the production app is {}, valid until June.
    Hier der Token für die Schnittstelle: {}
    La clé secrète est {}
    Tu token de API: {}
    Nowy klucz API to {}.
""")
