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
    The contractor account is live. Its password is {} and it is valid for 30 days.
    Portal: https://portal.shop.example¶Username: c.okafor¶Temporary password: {}
    I had to reset the Zoom password, the new one is {}
    You can unlock the attached payslip using the password {}.
    FYI the BIOS password on those machines is {}.
    Default password = {}
    Mum, your email password is {}. I've written it on the fridge too.
    Our team has set your password to {}; please pick your own after logging in.
    MAIL_PASSWORD='{}'
    The guest wireless password this week: {}
    Archive password ⇒ As promised:¶¶{}
    If the old one doesn't work, the backup password is {}.
    Username and password are lab-user and {} respectively.
    Type in {} at the password prompt.
    Password (same for both servers): {}
    Here's the passphrase for the SSH key: {}
    Your password was reset by an administrator. Your new password is:¶{}
    btw the pw is {}
    Das Passwort für die Videokonferenz ist {}.
    Ihr neues Kennwort: {}¶Bitte ändern Sie es bei der nächsten Anmeldung.
    Du kommst mit dem Passwort {} rein.
    Benutzer: praktikant¶PW: {}
    Wie besprochen lautet das Passwort {}.
    Ich habe das Admin-Passwort auf {} geändert.
    Das Passwort zum Entpacken schicke ich dir hiermit: {}
    Le mot de passe pour ouvrir le PDF est {}.
    Nouveau mot de passe : {}
    Ton identifiant est cdubois et ton mot de passe {}.
    Comme convenu, voici le mot de passe du NAS : {}
    Votre mot de passe a été réinitialisé à {}.
    Il suffit de taper {} quand il demande le mot de passe.
    La contraseña para abrir el PDF es {}.
    Nueva contraseña: {}
    Ya tienes cuenta: usuario pnavarro, contraseña {}.
    Como acordamos, te envío la contraseña del servidor: {}
    Hemos cambiado su contraseña por {}.
    La clave del wifi sigue siendo {}
    Hasło do otwarcia PDF-a to {}.
    Nowe hasło: {}
    Konto gotowe, użytkownik mwisniewski, hasło to {}
    Zgodnie z ustaleniami wysyłam hasło do serwera: {}
    Twoje hasło zostało zresetowane. Nowe to {}.
    Wystarczy wpisać hasło {}.
""")
CODES = _each("""
    Your Tailspin security code is {}.
    Please use verification code {} to complete your registration.
    {} is your one-time code for Tailspin.
    You're almost in. Enter the 6-digit code below:¶¶{}
    Your authentication code ⇒ Hello Kim,¶¶{}¶¶This code expires in 10 minutes.
    Login code: {}
    The PIN for the voicemail box is {}.
    If you are trying to sign in, the code is {}. If not, ignore this email.
    Your temporary access code is {} and can only be used once.
    We sent this code to confirm your new email address: {}
    Tailspin code {} ⇒ Use this to verify your identity.
    MFA code: {}
    Dein Bestätigungscode für Tailspin: {}
    Bitte bestätigen Sie die Anmeldung mit dem Code {}.
    Ihr Einmalpasswort lautet {}.
    Hier ist dein Code zum Zurücksetzen des Passworts: {}
    Votre code d'authentification : {}
    Le code {} vous permet de vous connecter pendant 15 minutes.
    Votre code confidentiel est {}.
    Pour terminer votre inscription, saisissez ce code :¶¶{}
    Tu código de confirmación es {}.
    Para continuar, escribe el código {} en la aplicación.
    Código de verificación: {}
    {} es el código para iniciar sesión en Tailspin.
    Kod weryfikacyjny do Tailspin: {}
    Potwierdź logowanie kodem {}.
    Twój PIN do karty to {}.
    Aby zresetować hasło, wprowadź poniższy kod:¶¶{}
""")
RECOVERY_CODES = _each("""
    Two-factor authentication is now enabled. Keep these recovery codes offline:¶¶{}
    Your backup codes ⇒ Each code works once.¶¶{}
    In case I'm unreachable, the recovery codes for the registrar are¶{}
    Ihre Notfallcodes lauten:¶{}
    Codes de secours à imprimer :¶{}
    Códigos de recuperación de tu cuenta:¶{}
    Wygenerowaliśmy nowe kody odzyskiwania.¶¶{}
""")
LINKS = _each("""
    To set a new password for your Tailspin account, open https://tailspin.example/auth/new-password/{}
    Here is the magic link you asked for: https://tailspin.example/m?c={}
    Please verify that this is your address: https://tailspin.example/verify-email?uid=77&token={}
    Use this link to sign in on your new device: https://tailspin.example/d/{}
    Your invoice can be downloaded until Friday: https://s3.shop.example/inv/1042.pdf?AWSAccessKeyId=demo&Expires=1767225600&Signature={}
    Password reset requested ⇒ If this was you, continue at https://tailspin.example/continue/{}
    Your account is locked. Unlock it at https://tailspin.example/users/unlock?unlock_token={}
    Legen Sie hier Ihr Passwort fest: https://tailspin.example/start/{}
    Bitte bestätige deine Registrierung: https://tailspin.example/doi?id={}
    Réinitialisez votre mot de passe ici : https://tailspin.example/r/{}
    Cliquez sur ce lien pour vous connecter : https://tailspin.example/go/{}
    Para recuperar tu cuenta, visita https://tailspin.example/rec?k={}
    Inicia sesión con este enlace: https://tailspin.example/e/{}
    Ustaw hasło do swojego konta: https://tailspin.example/h/{}
    Potwierdź adres e-mail: https://tailspin.example/p?c={}
""")
KEYS = _each("""
    Your new API token is below. You won't be able to see it again.¶¶{}
    SECRET_KEY: {}
    The access key for the weather service is {}.
    Ihr API-Schlüssel: {}
    Le jeton pour l'API est {}.
    Aquí va la clave secreta: {}
    Token do API: {}
""")
